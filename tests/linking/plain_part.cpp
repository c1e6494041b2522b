#include "part.hpp"

void linking_plain_part(linking::part& result) { result = linking::make_part(nullptr); }
