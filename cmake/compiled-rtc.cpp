// The source of hipbuf::rtc_compiled.
#include <hipbuf/detail/launch/api.hpp>

#undef HIPBUF_RTC_COMPILED
#undef HIPBUF_DETAIL_ENTRY
#define HIPBUF_DETAIL_ENTRY [[gnu::used]]
#include <hipbuf/detail/rtc/api.hpp>
