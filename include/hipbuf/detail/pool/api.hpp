// The function of this folder that public headers call. It also defines the scratch_source of the core.
#pragma once

#include <hipbuf/detail/memory/extensions.hpp>
#include <hipbuf/detail/pool/pool_base.hpp>
#include <memory>

namespace hipbuf::inline HIPBUF_RELEASE::detail {

// registry.hpp
HIPBUF_DETAIL_ENTRY std::shared_ptr<pool_base> make_pool(const pool_settings& settings, call_site where);

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail

#ifndef HIPBUF_COMPILED
#include <hipbuf/detail/pool/registry.hpp>
#endif
