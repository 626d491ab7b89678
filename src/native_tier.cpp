#include "twill/vm/native_tier.ipp"
