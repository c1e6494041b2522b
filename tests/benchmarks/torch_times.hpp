// PyTorch's times, from the output of torch_peers.py that HIPBUF_TORCH_TIMES may name.
#pragma once

#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

inline std::optional<double> torch_time(const std::string& name) {
  const char* const path = std::getenv("HIPBUF_TORCH_TIMES");
  std::ifstream lines(path != nullptr ? path : "");
  std::string key;
  for (double time = 0; lines >> key >> time;) {
    if (key == name) return time;
  }
  return std::nullopt;
}
