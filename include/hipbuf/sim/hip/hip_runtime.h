// The simulator, with the standard headers that ROCm's header of this name makes available to kernels.
#pragma once

#include <cassert>
#include <cmath>

#include "hip_runtime_api.h"
