// The source of hipbuf::compiled: the functions that each folder's api.hpp declares, generated once.
#undef HIPBUF_COMPILED
#define HIPBUF_DETAIL_ENTRY [[gnu::used]]

// clang-format off: a declaration must come before its definition, which the folders after it include
#include <hipbuf/detail/runtime/api.hpp>
#include <hipbuf/detail/memory/api.hpp>
#include <hipbuf/detail/copy/api.hpp>
#include <hipbuf/detail/owner/api.hpp>
#include <hipbuf/detail/launch/api.hpp>
#include <hipbuf/detail/pool/api.hpp>
#include <hipbuf/detail/check/api.hpp>
#include <hipbuf/detail/batch/api.hpp>
#include <hipbuf/detail/report/api.hpp>
// clang-format on

#include <hipbuf/memory_report.hpp>
