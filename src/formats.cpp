#include "twill/formats/binary.ipp"
#include "twill/formats/boosted_trees.ipp"
#include "twill/formats/byte_source.ipp"
