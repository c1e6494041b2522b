// The functions of this folder that public classes call.
#pragma once

#include <hipbuf/detail/launch/api.hpp>
#include <hipbuf/detail/rtc/arguments.hpp>
#include <hipbuf/detail/rtc/kernel_info.hpp>
#include <hipbuf/rtc/program_options.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

class program_state;

// program_state.hpp
HIPBUF_DETAIL_ENTRY std::string read_or_refuse(const std::filesystem::path& path, const char* what, call_site where);
HIPBUF_DETAIL_ENTRY std::shared_ptr<program_state> program_from_source(std::string_view text, program_options options,
                                                                       call_site where);
HIPBUF_DETAIL_ENTRY std::shared_ptr<program_state> program_from_code(std::string label, std::string code,
                                                                     call_site where);
HIPBUF_DETAIL_ENTRY kernel_place find_kernel(program_state& state, std::string_view name,
                                             const std::optional<signature>& declared, int device, call_site where);

// unit.hpp
HIPBUF_DETAIL_ENTRY const loaded_kernel& kernel_on(unit& code, std::size_t index, int device, call_site where);
HIPBUF_DETAIL_ENTRY const std::string& name_of(const unit& code, std::size_t index) noexcept;

// launcher.hpp
HIPBUF_DETAIL_ENTRY void launch_described(unit& code, std::size_t index, const launch_config& config,
                                          const located_stream& s, std::span<const argument> arguments);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc

#ifndef HIPBUF_RTC_COMPILED
#include <hipbuf/detail/rtc/launcher.hpp>
#include <hipbuf/detail/rtc/program_state.hpp>
#endif
