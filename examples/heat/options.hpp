#pragma once

#include <charconv>
#include <set>
#include <span>
#include <stdexcept>
#include <string>

namespace heat {

inline constexpr const char* usage =
    "usage: heat [CELLS] [--steps N] [--verify] [--image FILE] [--help]\n"
    "  CELLS        along each side of the cube, from 4 to 16384 (64)\n"
    "  --steps N    time steps (CELLS * CELLS / 32, in which the wave falls to about 60%)\n"
    "  --verify     also check the order of convergence, and that one rank gives the same bits\n"
    "  --image FILE where to write a slice, as PPM (heat.ppm)";

struct options {
  std::size_t cells = 64;
  std::size_t steps = 0;
  bool verify = false;
  bool help = false;
  std::string image = "heat.ppm";
};

inline std::size_t default_steps(std::size_t cells) { return (cells * cells + 31) / 32; }

inline std::size_t parse_number(const std::string& text, std::size_t least, std::size_t most) {
  std::size_t n = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), n);
  if (status != std::errc{} || end != text.data() + text.size() || n < least || n > most) {
    throw std::invalid_argument("'" + text + "' is not a number from " + std::to_string(least) + " to " +
                                std::to_string(most) + "\n" + usage);
  }
  return n;
}

inline options parse_options(std::span<char* const> arguments) {
  options result;
  std::set<std::string> seen;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    const auto value = [&] {
      std::string next = ++i < arguments.size() ? arguments[i] : "";
      if (next.empty() || next.starts_with("--")) throw std::invalid_argument(word + " needs a value\n" + usage);
      return next;
    };
    const std::string setting = word.starts_with("-") ? word : "CELLS";
    if (word == "--steps") {
      result.steps = parse_number(value(), 1, 1'000'000'000);
    } else if (word == "--verify") {
      result.verify = true;
    } else if (word == "--help") {
      result.help = true;
    } else if (word == "--image") {
      result.image = value();
    } else if (word.starts_with("-")) {
      throw std::invalid_argument("there is no option " + word + "\n" + usage);
    } else {
      result.cells = parse_number(word, 4, 16384);
    }
    if (!seen.insert(setting).second) throw std::invalid_argument(setting + " is given twice\n" + usage);
  }
  if (result.steps == 0) result.steps = default_steps(result.cells);
  return result;
}

}  // namespace heat
