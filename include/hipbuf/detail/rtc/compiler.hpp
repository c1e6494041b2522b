// Runs the run-time compiler, and says why it failed. It needs no device.
#pragma once

#include <hipbuf/detail/rtc/includes.hpp>
#include <hipbuf/detail/rtc/kernel_info.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// A code object, and the symbol in it of each kernel that was asked for.
struct binary {
  std::string code;
  std::vector<std::string> symbols;
};

/// The parameters of the kernel of that index, which `source::translation_unit` left in the code object.
inline std::optional<signature> read_signature(std::string_view code, std::size_t index) {
  signature_head head = head_of(static_cast<unsigned>(index), 0);
  const std::size_t at = code.find({reinterpret_cast<const char*>(&head), offsetof(signature_head, count)});
  if (at == std::string_view::npos || code.size() - at < sizeof head) return std::nullopt;
  code.remove_prefix(at + code.copy(reinterpret_cast<char*>(&head), sizeof head, at));
  if (code.size() / sizeof(type) < head.count) return std::nullopt;
  signature parameters(head.count);
  code.copy(reinterpret_cast<char*>(parameters.data()), head.count * sizeof(type));
  return parameters;
}

/// One run of the compiler.
class compilation {
 public:
  compilation(const source& program, const include_scan& includes, const std::string& architecture,
              const std::string& text, std::span<const std::string> kernels, call_site where)
      : where_(where) {
    std::map<std::string, std::string> headers = program.options().headers;
    std::vector<std::string> flags = program.flags(architecture);
    if constexpr (rejects_byte_order_mark) {
      for (const auto& [name, path] : includes.marked_files()) {
        headers.emplace(name, named_text(path.string(), includes.files().at(path)));
        flags.push_back("-I" + path.parent_path().string());  // from memory it no longer finds its neighbours
      }
    }
    std::vector<const char*> names;
    std::vector<const char*> texts;
    std::vector<const char*> words;
    for (const auto& [name, content] : headers) {
      names.push_back(name.c_str());
      texts.push_back(content.c_str());
    }
    words.reserve(flags.size());
    for (const std::string& flag : flags) words.push_back(flag.c_str());

    hiprtcProgram created = nullptr;
    check(hiprtcCreateProgram(&created, text.c_str(), program_name, static_cast<int>(names.size()), texts.data(),
                              names.data()),
          "hiprtcCreateProgram");
    native_.reset(created);
    for (const std::string& kernel : kernels) {
      check(hiprtcAddNameExpression(created, kernel.c_str()), "hiprtcAddNameExpression");
    }
    result_ = hiprtcCompileProgram(created, static_cast<int>(words.size()), words.data());
  }

  [[nodiscard]] bool succeeded() const noexcept { return result_ == HIPRTC_SUCCESS; }
  /// Whether the fault is in the text, and not in a flag or in the compiler.
  [[nodiscard]] bool rejected() const noexcept { return result_ == HIPRTC_ERROR_COMPILATION; }

  [[nodiscard]] std::string log() const {
    std::size_t size = 0;
    check(hiprtcGetProgramLogSize(native_.get(), &size), "hiprtcGetProgramLogSize");
    std::string text(size, '\0');
    if (size != 0) check(hiprtcGetProgramLog(native_.get(), text.data()), "hiprtcGetProgramLog");
    text.resize(std::strlen(text.c_str()));  // NVIDIA counts a NUL, and AMD has none
    return text.empty() ? hiprtcGetErrorString(result_) : text;
  }

  [[nodiscard]] std::string code() const {
    std::size_t size = 0;
    check(machine_code_size(native_.get(), &size), "hiprtcGetCodeSize");
    std::string bytes(size, '\0');
    if (size != 0) check(machine_code(native_.get(), bytes.data()), "hiprtcGetCode");
    return bytes;
  }

  [[nodiscard]] std::string symbol(const std::string& expression, const std::string& kernel) const {
    const char* lowered = nullptr;
    const hiprtcResult result = hiprtcGetLoweredName(native_.get(), expression.c_str(), &lowered);
    if (result == HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID) {
      fail<usage_error>(where_,
                        "the compiler gives no symbol for %s: it is not __global__, or this is an early ROCm 5, which "
                        "finds no kernel that is overloaded or in an unnamed namespace, and "
                        "needs every template argument spelt out as a plain value or type",
                        kernel.c_str());
    }
    check(result, "hiprtcGetLoweredName");
    return lowered;
  }

 private:
  struct destroyer {
    void operator()(hiprtcProgram program) const noexcept { (void)hiprtcDestroyProgram(&program); }
  };

  void check(hiprtcResult result, const char* call) const {
    if (result == HIPRTC_SUCCESS) return;
    const std::string message = format("%s failed: %s", call, hiprtcGetErrorString(result));
    if (result == HIPRTC_ERROR_OUT_OF_MEMORY) throw out_of_memory(message, where_);
    throw hip_error(hipErrorUnknown, message, where_);
  }

  std::unique_ptr<std::remove_pointer_t<hiprtcProgram>, destroyer> native_;
  hiprtcResult result_ = HIPRTC_SUCCESS;
  call_site where_;
};

/// Compilers word their logs differently, so the cause of a rejection is found by compiling less.
inline void require_kernels(const source& program, const include_scan& includes, const std::string& architecture,
                            std::span<const std::string> kernels, call_site where) {
  const std::string bare = program.translation_unit(source::prelude(), {});
  for (const std::string& kernel : kernels) {
    // This names the kernel without instantiating its body.
    const std::string probe = format(
        "#line 1 \"kernel name\"\nstatic_assert(sizeof(hipbuf_detail_kernel(%s)) != 0, \"\");\n", kernel.c_str());
    if (const compilation named(program, includes, architecture, bare + probe, {}, where); named.rejected()) {
      fail<usage_error>(where,
                        "\"%s\" has no kernel %s, or has several that the name could mean (a template needs its <>, "
                        "and an overload a static_cast):\n%s",
                        program.name(), kernel.c_str(), named.log().c_str());
    }
  }
}

inline binary compile(const source& program, const include_scan& includes, const std::string& architecture,
                      std::span<const std::string> kernels, call_site where) {
  const auto refuse = [&](const compilation& failed) {
    throw compile_error(format("cannot compile \"%s\" for %s:", program.name(), architecture.c_str()), failed.log(),
                        where);
  };
  const auto attempt = [&](std::span<const std::string> wanted, std::span<const std::string> names, naming how) {
    return compilation(program, includes, architecture, program.translation_unit(source::prelude(), wanted, how), names,
                       where);
  };
  std::vector<std::string> expressions(kernels.begin(), kernels.end());
  compilation run = attempt(kernels, expressions, naming::direct);
  if (run.rejected()) {
    if (const compilation alone = attempt({}, {}, naming::direct); !alone.succeeded()) refuse(alone);
    for (std::size_t i = 0; i != kernels.size(); ++i) {
      expressions[i] = indirect_name_expression(kernel_pointer(i), kernels[i]);
    }
    run = attempt(kernels, expressions, naming::indirect);
    if (run.rejected()) require_kernels(program, includes, architecture, kernels, where);
  }
  if (!run.succeeded()) refuse(run);
  binary result{run.code(), {}};
  for (std::size_t i = 0; i != kernels.size(); ++i) {
    if (!read_signature(result.code, i)) {
      fail<usage_error>(where, "the flags of \"%s\" must let the compiler give plain machine code", program.name());
    }
    result.symbols.push_back(run.symbol(expressions[i], kernels[i]));
  }
  return result;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
