// Two versions of the library in one process: each keeps its own state, and they catch each other's errors.
#include <hipbuf/error.hpp>

extern "C" int released_part(int n);
extern "C" int current_part(int n);

int main() {
  if (released_part(1) + current_part(2) + released_part(4) != 7) return 1;
  try {
    released_part(-1);
  } catch (const hipbuf::bounds_error& e) {
    return e.where().line() != 0 ? 0 : 2;
  }
  return 3;
}
