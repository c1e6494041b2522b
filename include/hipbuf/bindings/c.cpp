// The source of hipbuf::c. It is one file to the compiler, which then reads the library once.
#include "c/copies.inc"
#include "c/devices.inc"
#include "c/memory.inc"
#include "c/programs.inc"
#include "c/status.inc"
#include "c/streams.inc"
