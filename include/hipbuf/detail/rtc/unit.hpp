// Loads compiled kernels on the devices that they are used on, and unloads them.
#pragma once

#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/rtc/cache.hpp>
#include <hipbuf/detail/rtc/kernel_info.hpp>
#include <hipbuf/detail/runtime/handle.hpp>
#include <hipbuf/device.hpp>
#include <memory>
#include <set>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

class unit;

/// Knows every unit, so that `shutdown` can unload their modules before a reset pulls them away.
class unit_registry final : public service {
 public:
  void add(unit* u) {
    const std::lock_guard lock(lock_);
    units_.insert(u);
  }

  void remove(unit* u) noexcept {
    if (owner_->exiting) return;  // in a forked child the lock may be held for good
    const std::lock_guard lock(lock_);
    units_.erase(u);
  }

  /// Asks once for each device, since on NVIDIA that takes longer than loading a cached program.
  std::string architecture(int id, call_site where) {
    const std::lock_guard lock(lock_);
    std::string& known = architectures_[id];
    if (known.empty()) known = device(from_parts{}, id).architecture(where);
    return known;
  }

  inline void shut_down() override;
  void at_exit() noexcept override {}  // the end of the process unloads them

 private:
  process_state* owner_ = &process();
  std::mutex lock_;
  std::set<unit*> units_;
  map<int, std::string> architectures_;
};

HIPBUF_DETAIL_SHARED inline unit_registry& units() {
  static auto* const registry = start_service<unit_registry>();
  return *registry;
}

/// Kernels that share a code object: one for each architecture, loaded as one module on each device.
class unit {
 public:
  /// Kernels to compile.
  unit(std::shared_ptr<const source> program, std::vector<std::string> kernels)
      : program_(std::move(program)), label_(program_->name()), kernels_(std::move(kernels)) {
    registry_->add(this);
  }

  /// One kernel of a prebuilt code object.
  unit(std::string label, std::shared_ptr<const binary> prebuilt, const std::string& kernel,
       std::optional<signature> declared)
      : prebuilt_(std::move(prebuilt)), declared_(std::move(declared)), label_(std::move(label)), kernels_{kernel} {
    registry_->add(this);
  }

  unit(const unit&) = delete;
  unit& operator=(const unit&) = delete;
  ~unit() { registry_->remove(this); }

  [[nodiscard]] const std::string& kernel_name(std::size_t index) const noexcept { return kernels_[index]; }

  /// The code for a device, which this does not touch.
  std::shared_ptr<const binary> code_for(int device, call_site where) {
    if (prebuilt_ != nullptr) return prebuilt_;
    const std::string architecture = registry_->architecture(device, where);
    const std::lock_guard lock(compiling_);
    auto& known = binaries_[architecture];
    if (known == nullptr) known = binaries().get(*program_, architecture, kernels_, where);
    return known;
  }

  const loaded_kernel& on(int device, std::size_t index, call_site where) {
    const loaded_module* ready = ready_[device].load(std::memory_order_acquire);
    return (ready != nullptr ? *ready : load(device, where)).kernels[index];
  }

  /// What keeps the code loaded on a device where it is, even past this unit and `shutdown`.
  handle share_module(int device) {
    const std::lock_guard lock(loading_);
    return std::make_shared<loaded_module>(modules_.at(device));
  }

  void unload() {
    const std::lock_guard lock(loading_);
    for (const auto& entry : modules_) ready_[entry.first] = nullptr;
    modules_.clear();
  }

 private:
  struct loaded_module {
    std::shared_ptr<const binary> code;  ///< The runtime may read it for as long as it is loaded.
    handle native;
    std::vector<loaded_kernel> kernels;
  };

  [[gnu::cold]] const loaded_module& load(int device, call_site where) {
    loaded_module fresh{code_for(device, where), {}, {}};
    const std::lock_guard lock(loading_);
    if (const loaded_module* const ready = ready_[device]) return *ready;
    const device_scope scope(device, where);
    check_call(bind_driver(device), "hipSetDevice", where);
    hipModule_t native = nullptr;
    if (const hipError_t status = hipModuleLoadData(&native, fresh.code->code.c_str()); status != hipSuccess) {
      throw_hip_error(status, format("loading \"%s\" on device %d", label_.c_str(), device).c_str(), where);
    }
    fresh.native = own_handle(native, &wait_and_unload, "hipModuleUnload", device);
    for (std::size_t i = 0; i != kernels_.size(); ++i) fresh.kernels.push_back(find(native, *fresh.code, i, where));
    return *(ready_[device] = &modules_.emplace(device, std::move(fresh)).first->second);
  }

  loaded_kernel find(hipModule_t native, const binary& code, std::size_t index, call_site where) const {
    loaded_kernel kernel;
    const std::string& symbol = prebuilt_ != nullptr ? kernels_[index] : code.symbols.at(index);
    const hipError_t status = hipModuleGetFunction(&kernel.native, native, symbol.c_str());
    if (status == hipErrorNotFound) {
      forget_expected_status(status);
      fail<usage_error>(where, "\"%s\" has no kernel %s%s", label_.c_str(), kernels_[index].c_str(),
                        prebuilt_ != nullptr ? "; a prebuilt kernel goes by its symbol, mangled unless extern \"C\""
                                             : ": that function is not __global__");
    }
    check_call(status, "hipModuleGetFunction", where);
    const auto attribute = [&](hipFunction_attribute which) {
      int value = 0;
      check_call(hipFuncGetAttribute(&value, which, kernel.native), "hipFuncGetAttribute", where);
      return static_cast<std::size_t>(value);
    };
    kernel.parameters = prebuilt_ != nullptr ? declared_ : read_signature(code.code, index);
    kernel.max_threads = attribute(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    kernel.static_shared_bytes = attribute(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    kernel.registers = attribute(HIP_FUNC_ATTRIBUTE_NUM_REGS);
    kernel.local_bytes = attribute(HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    return kernel;
  }

  /// No runtime promises to wait for a module's queued kernels before it frees their code.
  static hipError_t wait_and_unload(void* native) {
    const relaxed_capture relaxed;
    or_report([] { wait_for_device({}); });
    return hipModuleUnload(static_cast<hipModule_t>(native));
  }

  unit_registry* registry_ = &units();
  std::shared_ptr<const source> program_;
  std::shared_ptr<const binary> prebuilt_;
  std::optional<signature> declared_;
  std::string label_;
  std::vector<std::string> kernels_;

  std::mutex compiling_;
  map<std::string, std::shared_ptr<const binary>> binaries_;
  std::mutex loading_;
  map<int, loaded_module> modules_;
  std::atomic<const loaded_module*> ready_[max_devices] = {};  ///< Lets a launch find its module without a lock.
};

inline void unit_registry::shut_down() {
  if (owner_->exiting) return;
  const std::lock_guard lock(lock_);
  for (unit* u : units_) u->unload();
}

inline const loaded_kernel& kernel_on(unit& code, std::size_t index, int device, call_site where) {
  return code.on(device, index, where);
}

inline const std::string& name_of(const unit& code, std::size_t index) noexcept { return code.kernel_name(index); }

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
