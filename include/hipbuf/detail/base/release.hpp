// The inline namespace of this release, which keeps libraries that were built from different releases apart.
#pragma once

#define HIPBUF_RELEASE v0_3
