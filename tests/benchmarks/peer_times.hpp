// The times of peers in Python, from the output of a script that HIPBUF_PEER_TIMES may name.
#pragma once

#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

inline std::optional<double> peer_time(const std::string& name) {
  const char* const path = std::getenv("HIPBUF_PEER_TIMES");
  std::ifstream lines(path != nullptr ? path : "");
  std::string key;
  for (double time = 0; lines >> key >> time;) {
    if (key == name) return time;
  }
  return std::nullopt;
}
