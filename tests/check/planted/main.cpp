// Usage: hipbuf_planted NAME bug|fixed
#include <cstdio>

#include "planted.hpp"

int main(int argc, char** argv) try {
  if (argc != 3 || !planted::programs.contains(argv[1])) {
    std::fputs("usage: hipbuf_planted NAME bug|fixed\n", stderr);
    return 2;
  }
  planted::programs[argv[1]](std::string(argv[2]) == "fixed");
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
