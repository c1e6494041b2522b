/// @file
/// Kernels that are compiled at run time, and the rest of the library. Link `hipbuf::rtc`.
#pragma once

#include <hipbuf/hipbuf.hpp>
#include <hipbuf/rtc/argument_list.hpp>
#include <hipbuf/rtc/compiled_kernel.hpp>
#include <hipbuf/rtc/launch.hpp>
#include <hipbuf/rtc/program.hpp>
#include <hipbuf/rtc/program_options.hpp>
