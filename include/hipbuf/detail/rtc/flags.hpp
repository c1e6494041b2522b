// What the flags of the run-time compilers mean. A flag is known by its whole name, since many share a prefix.
#pragma once

#include <hipbuf/detail/base/release.hpp>
#include <hipbuf/detail/rtc/text.hpp>
#include <span>
#include <string>
#include <vector>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// `-name`, `-name=value`, or the two words `-name value`.
struct flag {
  std::string_view name;
  std::string_view value;
  std::span<const std::string> words;
};

inline bool takes_next_word(std::string_view word) noexcept {
  return (word.starts_with("-X") && word.find('=') == std::string_view::npos) ||
         is_listed(word,
                   "-D -U -I -B -L -x -mllvm -include -imacros -isystem -iquote -idirafter -isysroot --sysroot -std "
                   "--std -arch --gpu-architecture --define-macro --undefine-macro --include-path --include-directory "
                   "--pre-include --ptxas-options -maxrregcount --maxrregcount -fmad --fmad -ftz --ftz");
}

/// The result points into `words`.
inline std::vector<flag> parse_flags(std::span<const std::string> words) {
  std::vector<flag> flags;
  for (; !words.empty(); words = words.subspan(flags.back().words.size())) {
    const std::string_view word = words[0];
    if (takes_next_word(word) && words.size() > 1) {
      flags.push_back({word, words[1], words.first(2)});
    } else if (is_listed(word.substr(0, 2), "-D -U -I")) {
      flags.push_back({word.substr(0, 2), word.substr(2), words.first(1)});
    } else {
      const std::string_view name = word.substr(0, word.find('='));
      flags.push_back({name, word.substr(std::min(name.size() + 1, word.size())), words.first(1)});
    }
  }
  return flags;
}

inline bool has_flag(std::span<const flag> flags, std::string_view names) noexcept {
  return std::any_of(flags.begin(), flags.end(), [&](const flag& f) { return is_listed(f.name, names); });
}

/// The features of clang and GCC that `-fNAME` and `-fno-NAME` set without reading a file.
inline constexpr std::string_view plain_features =
    "fast-math finite-math-only unsafe-math-optimizations associative-math reciprocal-math approx-func signed-zeros "
    "trapping-math rounding-math math-errno honor-nans honor-infinities fp-contract fp-model denormal-fp-math "
    "cx-limited-range gpu-flush-denormals-to-zero cuda-flush-denormals-to-zero gpu-approx-transcendentals "
    "cuda-approx-transcendentals hip-fp32-correctly-rounded-divide-sqrt gpu-default-stream gpu-defer-diag "
    "offload-uniform-block atomic-fine-grained-memory atomic-remote-memory atomic-ignore-denormal-mode unroll-loops "
    "vectorize slp-vectorize tree-vectorize inline inline-functions builtin strict-aliasing strict-overflow wrapv "
    "signed-char unsigned-char char8_t exceptions rtti permissive omit-frame-pointer stack-protector visibility PIC "
    "pic "
    "template-depth constexpr-depth constexpr-steps bracket-depth error-limit max-errors template-backtrace-limit "
    "color-diagnostics diagnostics-color caret-diagnostics";

/// The same for `-mNAME` and `-mno-NAME`.
inline constexpr std::string_view plain_machine_features =
    "unsafe-fp-atomics cumode wavefrontsize64 tgsplit xnack sram-ecc amdgpu-ieee code-object-version printf-kind";

inline constexpr std::string_view plain_flags =
    "-D -U -O -O0 -O1 -O2 -O3 -O4 -Os -Oz -Og -Ofast -g -g0 -g1 -g2 -g3 -ggdb -gdwarf-4 -gdwarf-5 -gline-tables-only "
    "-w -pedantic -pedantic-errors -Rpass -Rpass-missed -Rpass-analysis -std --std -stdlib --offload-arch "
    "--gpu-max-threads-per-block "
    // NVRTC's
    "-arch --gpu-architecture -use_fast_math --use_fast_math -maxrregcount --maxrregcount -fmad --fmad -ftz --ftz "
    "-prec-div --prec-div -prec-sqrt --prec-sqrt -G --device-debug -lineinfo --generate-line-info -dopt --dopt "
    "-restrict --restrict -default-device --device-as-default-execution-space -device-int128 --device-int128 "
    "-extra-device-vectorization --extra-device-vectorization --disable-warnings -diag-suppress --diag-suppress "
    "-diag-warn --diag-warn -diag-error --diag-error -minimal --minimal -Ofc --Ofast-compile -split-compile "
    "--split-compile --builtin-move-forward --builtin-initializer-list";

/// Whether the flag's own text is known to be all that decides its effect.
inline bool is_self_contained(const flag& f) noexcept {
  if (f.value == "native") return false;
  if (is_listed(f.name, plain_flags)) return true;
  if (is_listed(f.name, "-Xptxas --ptxas-options")) return is_listed(f.value, "-v -O0 -O1 -O2 -O3");
  if (f.name.starts_with("-W")) return f.name.find(',') == std::string_view::npos;  // -Wp, and the like pass flags on
  if (!f.name.starts_with("-f") && !f.name.starts_with("-m")) return false;
  const std::string_view feature = f.name.substr(f.name.substr(2).starts_with("no-") ? 5 : 2);
  return is_listed(feature, f.name[1] == 'f' ? plain_features : plain_machine_features);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
