// The tensor files of Python: NumPy's .npy, and safetensors. A damaged file is an error that names the cause.
#pragma once

#include <string>

#include "twill/value/value.hpp"

namespace twill {

/// `bf16`, which NumPy lacks, is written as `f32`.
TWILL_DECL void save_npy(const Value& tensor, const std::string& path);
TWILL_DECL Value load_npy(const std::string& path);

/// Each leaf of the tree is stored under its path, such as `layers.0.w`.
TWILL_DECL void save_safetensors(const Value& tree, const std::string& path);

/// Gives a record, or a list where the names at a level are 0, 1, 2 and so on.
TWILL_DECL Value load_safetensors(const std::string& path);

}  // namespace twill
