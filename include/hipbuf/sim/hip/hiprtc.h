// The simulator's run-time compiler, which is the host's. The kernels that can be launched are those that a name
// expression names or, in a program with none, those that are extern "C".
#pragma once

#include <algorithm>

#include "hip_runtime_api.h"
#include "sim/host_compiler.hpp"

enum hiprtcResult {
  HIPRTC_SUCCESS = 0,
  HIPRTC_ERROR_OUT_OF_MEMORY = 1,
  HIPRTC_ERROR_INVALID_INPUT = 3,
  HIPRTC_ERROR_INVALID_OPTION = 5,
  HIPRTC_ERROR_COMPILATION = 6,
  HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION = 8,
  HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION = 9,
  HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID = 10,
  HIPRTC_ERROR_INTERNAL_ERROR = 11,
};

using hiprtcProgram = hipbuf::sim::detail::compilation*;

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

/// Counts a call, and tells whether a test wants it to fail.
inline bool made_to_fail(const char* name) { return count_call(session().m.tests, name) != hipSuccess; }

/// Runs `body`, which gives the result, on a valid program.
template <class Body>
hiprtcResult compiler_api(const char* name, hiprtcProgram program, Body body) noexcept {
  try {
    if (made_to_fail(name)) return HIPRTC_ERROR_INTERNAL_ERROR;
    return program == nullptr ? HIPRTC_ERROR_INVALID_INPUT : body();
  } catch (const refusal&) {
    return HIPRTC_ERROR_INVALID_INPUT;
  } catch (const std::exception&) {
    return HIPRTC_ERROR_OUT_OF_MEMORY;
  }
}

inline hiprtcResult give_size(const char* name, hiprtcProgram program, std::string compilation::* text,
                              std::size_t* size) {
  return compiler_api(name, program, [&] {
    out(size) = (program->*text).size();
    return HIPRTC_SUCCESS;
  });
}

/// As on AMD, no NUL follows.
inline hiprtcResult give_text(const char* name, hiprtcProgram program, std::string compilation::* text, char* to) {
  return compiler_api(name, program, [&] {
    (program->*text).copy(&out(to), std::string::npos);
    return HIPRTC_SUCCESS;
  });
}

namespace hip {

inline const char* hiprtcGetErrorString(hiprtcResult result) {
#define HIPBUF_SIM_NAME(name) \
  case name:                  \
    return #name
  switch (result) {
    HIPBUF_SIM_NAME(HIPRTC_SUCCESS);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_OUT_OF_MEMORY);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_INVALID_INPUT);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_INVALID_OPTION);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_COMPILATION);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
    HIPBUF_SIM_NAME(HIPRTC_ERROR_INTERNAL_ERROR);
  }
#undef HIPBUF_SIM_NAME
  return "unknown error";
}

inline hiprtcResult hiprtcVersion(int* major, int* minor) {
  if (major == nullptr || minor == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  *major = HIP_VERSION_MAJOR;
  *minor = HIP_VERSION_MINOR;
  return HIPRTC_SUCCESS;
}

inline hiprtcResult hiprtcCreateProgram(hiprtcProgram* result, const char* source, const char* /*name*/, int count,
                                        const char* const* headers, const char* const* names) {
  compilation made;
  return compiler_api(__func__, &made, [&] {
    require(source != nullptr);
    made.source = source;
    for (int i = 0; i < count; ++i) {
      require(std::strstr(names[i], "../") == nullptr);  // it would be written outside the temporary folder
      made.headers.emplace(names[i], headers[i]);
    }
    hiprtcProgram& program = out(result);
    program = new compilation(std::move(made));
    return HIPRTC_SUCCESS;
  });
}

inline hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  if (program == nullptr) return HIPRTC_ERROR_INVALID_INPUT;
  delete std::exchange(*program, nullptr);
  return made_to_fail(__func__) ? HIPRTC_ERROR_INTERNAL_ERROR : HIPRTC_SUCCESS;
}

inline hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char* expression) {
  return compiler_api(__func__, program, [&] {
    require(expression != nullptr);
    if (!program->code.empty()) return HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
    program->expressions.emplace_back(expression);
    return HIPRTC_SUCCESS;
  });
}

inline hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char* const* options) {
  return compiler_api(__func__, program, [&] {
    try {
      return program->run({options, options + count}) ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
    } catch (const refusal& r) {
      program->log = r.reason;
      return HIPRTC_ERROR_COMPILATION;
    }
  });
}

inline hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char* expression, const char** name) {
  return compiler_api(__func__, program, [&] {
    require(expression != nullptr);
    if (program->code.empty()) return HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
    const auto found = std::find(program->expressions.begin(), program->expressions.end(), expression);
    if (found == program->expressions.end()) return HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
    out(name) = found->c_str();
    return HIPRTC_SUCCESS;
  });
}

inline hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, std::size_t* size) {
  return give_size(__func__, program, &compilation::log, size);
}

inline hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
  return give_text(__func__, program, &compilation::log, log);
}

inline hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, std::size_t* size) {
  return give_size(__func__, program, &compilation::code, size);
}

inline hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  return give_text(__func__, program, &compilation::code, code);
}

}  // namespace hip
}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
