// What the copies of a program share: its source or its prebuilt code, and the kernels made so far.
#pragma once

#include <elf.h>

#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/rtc/unit.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

inline std::string read_or_refuse(const fs::path& path, const char* what, call_site where) {
  std::optional<std::string> text = read_file(path);
  if (!text) {
    fail<usage_error>(where, "cannot read the %s \"%s\": %s", what, path.c_str(),
                      std::generic_category().message(errno).c_str());
  }
  return std::move(*text);
}

/// The runtime is not told a code object's size, and would read past the end of one that was cut short.
inline bool is_truncated(std::string_view code) noexcept {
  if (!code.starts_with(ELFMAG)) return code.empty();
  Elf64_Ehdr header{};
  if (code.copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header) return true;
  const auto fits = [&](std::size_t offset, std::size_t entries, std::size_t entry_size) {
    return offset <= code.size() && entries * entry_size <= code.size() - offset;
  };
  return !fits(header.e_shoff, header.e_shnum, header.e_shentsize) ||
         !fits(header.e_phoff, header.e_phnum, header.e_phentsize);
}

class program_state {
 public:
  explicit program_state(source text) : source_(std::make_shared<const source>(std::move(text))) {
    const std::vector<std::string>& together = source_->options().kernels;
    if (together.empty()) return;
    const auto shared = std::make_shared<unit>(source_, together);
    for (std::size_t i = 0; i != together.size(); ++i) members_[key_of(together[i], {})] = {shared, i};
  }

  program_state(std::string label, std::string code, call_site where)
      : label_(std::move(label)), prebuilt_(std::make_shared<const binary>(binary{std::move(code), {}})) {
    if (is_truncated(prebuilt_->code)) fail<usage_error>(where, "\"%s\" is empty or cut short", label_.c_str());
  }

  /// Makes sure of the kernel for that device: source is compiled, and a prebuilt object, which nothing else could
  /// vouch for, is loaded.
  kernel_place kernel(std::string_view given, const std::optional<signature>& declared, int device, call_site where) {
    const std::string name = kernel_name(given, where);
    const std::string key = key_of(name, prebuilt_ != nullptr ? declared : std::nullopt);
    kernel_place found = find(key);
    if (prebuilt_ != nullptr) {
      if (found.code == nullptr) found.code = std::make_shared<unit>(label_, prebuilt_, name, declared);
      found.code->on(device, 0, where);
    } else {
      if (found.code == nullptr) found.code = std::make_shared<unit>(source_, std::vector{name});
      const auto compiled = found.code->code_for(device, where);
      if (declared && declared != read_signature(compiled->code, found.index)) {
        fail<usage_error>(where, "kernel %s of \"%s\" does not have the type that it was asked for with", name.c_str(),
                          source_->name());
      }
    }
    const std::lock_guard lock(lock_);
    return members_.try_emplace(key, found).first->second;  // another thread may have been first
  }

 private:
  static std::string key_of(const std::string& name, const std::optional<signature>& declared) {
    std::string key;
    pack(key, name);
    if (declared) pack(key, {reinterpret_cast<const char*>(declared->data()), declared->size() * sizeof(type)});
    return key;
  }

  kernel_place find(const std::string& key) {
    const std::lock_guard lock(lock_);
    const auto found = members_.find(key);
    return found == members_.end() ? kernel_place{} : found->second;
  }

  std::shared_ptr<const source> source_;
  std::string label_;
  std::shared_ptr<const binary> prebuilt_;
  std::mutex lock_;
  map<std::string, kernel_place> members_;
};

inline std::shared_ptr<program_state> program_from_source(std::string_view text, program_options options,
                                                          call_site where) {
  return std::make_shared<program_state>(source(text, std::move(options), where));
}

inline std::shared_ptr<program_state> program_from_code(std::string label, std::string code, call_site where) {
  return std::make_shared<program_state>(std::move(label), std::move(code), where);
}

inline kernel_place find_kernel(program_state& state, std::string_view name, const std::optional<signature>& declared,
                                int device, call_site where) {
  return state.kernel(name, declared, device, where);
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
