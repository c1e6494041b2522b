// Gives the binary for a program: from memory, else from the disk, else from the compiler.
#pragma once

#include <atomic>
#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/rtc/compiler.hpp>
#include <hipbuf/detail/rtc/disk_cache.hpp>
#include <hipbuf/detail/runtime/process.hpp>
#include <mutex>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

/// All that decides what the compiler gives.
inline std::string cache_key(const source& program, const include_scan& includes, const std::string& architecture,
                             std::span<const std::string> kernels, std::string_view compiler) {
  static const std::size_t library = std::hash<std::string>{}(source::prelude());
  std::string key;
  pack(key, compiler);
  pack(key, includes.environment().packed);
  pack(key, architecture);
  pack(key, program.translation_unit(std::to_string(library), kernels));
  for (const std::string& flag : program.flags(architecture)) pack(key, flag);
  for (const auto& [name, text] : program.options().headers) {
    pack(key, "header " + name);
    pack(key, text);
  }
  for (const auto& [path, text] : includes.files()) {
    pack(key, "file " + path.string());
    pack(key, text);
  }
  for (const auto& [tried, path] : includes.lookups()) {
    pack(key, "lookup " + tried);
    pack(key, path.native());
  }
  return key;
}

inline std::string serialize(const binary& b) {
  std::string bytes;
  pack(bytes, b.code);
  for (const std::string& symbol : b.symbols) pack(bytes, symbol);
  return bytes;
}

inline binary deserialize(std::string_view bytes) {
  binary b{std::string(unpack(bytes).value_or("")), {}};
  while (const auto symbol = unpack(bytes)) b.symbols.emplace_back(*symbol);
  return b;
}

class binary_cache final : public service {
 public:
  explicit binary_cache(std::size_t limit = std::size_t{32} << 20) : limit_(limit) {}

  std::shared_ptr<const binary> get(const source& program, const std::string& architecture,
                                    std::span<const std::string> kernels, call_site where) {
    const include_scan includes(program, kernels);
    const auto build = [&] {
      ++compiles_;
      return std::make_shared<const binary>(compile(program, includes, architecture, kernels, where));
    };
    if (!includes.complete()) return build();

    const disk_cache disk = disk_cache::from_environment(where);
    const std::string compiler = compiler_version(where);
    const std::string key = cache_key(program, includes, architecture, kernels, compiler);
    const std::shared_ptr<entry> mine = find_or_add(key);
    const std::lock_guard lock(mine->filling);  // threads that ask at once wait here for the first
    if (mine->value != nullptr) return mine->value;
    if (const auto stored = disk.load(key)) {
      mine->value = std::make_shared<const binary>(deserialize(*stored));
    } else {
      auto built = build();
      // The compiler read the headers itself. If one was edited meanwhile, the result does not belong to this key.
      const include_scan after(program, kernels);
      if (!after.complete() || cache_key(program, after, architecture, kernels, compiler) != key) return built;
      disk.store(key, serialize(*built));
      mine->value = std::move(built);
    }
    grow(key, mine->value->code.size());
    return mine->value;
  }

  /// How often neither cache had the answer.
  [[nodiscard]] std::size_t compiles() const noexcept { return compiles_; }

  [[nodiscard]] std::size_t bytes() {
    const std::lock_guard lock(lock_);
    return bytes_;
  }

  void shut_down() override {
    const std::lock_guard lock(lock_);
    slots_.clear();
    bytes_ = 0;
  }

 private:
  struct entry {
    std::mutex filling;
    std::shared_ptr<const binary> value;
  };

  struct slot {
    std::shared_ptr<entry> held;
    std::size_t bytes = 0;
    std::uint64_t used = 0;
  };

  std::shared_ptr<entry> find_or_add(const std::string& key) {
    const std::lock_guard lock(lock_);
    auto found = slots_.find(key);
    if (found == slots_.end()) {
      found = slots_.emplace(key, slot{std::make_shared<entry>(), key.size()}).first;
      bytes_ += key.size();
    }
    found->second.used = ++clock_;
    auto held = found->second.held;
    evict();
    return held;
  }

  void grow(const std::string& key, std::size_t bytes) {
    const std::lock_guard lock(lock_);
    const auto found = slots_.find(key);
    if (found == slots_.end()) return;
    found->second.bytes += bytes;
    bytes_ += bytes;
    evict();
  }

  /// The newest entry stays even if it is too large alone, since other threads may be about to ask for it.
  void evict() {
    while (bytes_ > limit_ && slots_.size() > 1) {
      const auto oldest = std::min_element(slots_.begin(), slots_.end(),
                                           [](const auto& a, const auto& b) { return a.second.used < b.second.used; });
      bytes_ -= oldest->second.bytes;
      slots_.erase(oldest);
    }
  }

  std::size_t limit_;
  std::atomic<std::size_t> compiles_{0};
  std::mutex lock_;
  map<std::string, slot> slots_;
  std::size_t bytes_ = 0;
  std::uint64_t clock_ = 0;
};

HIPBUF_DETAIL_SHARED inline binary_cache& binaries() {
  static auto* const cache = start_service<binary_cache>();
  return *cache;
}

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
