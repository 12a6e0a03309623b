// A broken rule of the contract, in the terms of someone who builds networks.
#pragma once

#include "reference/core/contract.h"

namespace dnnfuzz::diagnose {

struct Advice {
  std::string cause;
  std::string cure;
};

std::vector<Advice> advise(const Rule& rule, const Case& subject);

}  // namespace dnnfuzz::diagnose
