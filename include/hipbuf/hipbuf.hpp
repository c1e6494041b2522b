/// @file
/// The whole library, except run-time compilation (rtc.hpp) and interop/.
#pragma once

#include <hipbuf/buffer.hpp>
#include <hipbuf/check.hpp>
#include <hipbuf/copy.hpp>
#include <hipbuf/device.hpp>
#include <hipbuf/error.hpp>
#include <hipbuf/event.hpp>
#include <hipbuf/launch.hpp>
#include <hipbuf/pinned_region.hpp>
#include <hipbuf/pitched_buffer.hpp>
#include <hipbuf/pool.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/stream_set.hpp>
#include <hipbuf/timer.hpp>
#include <hipbuf/view.hpp>
