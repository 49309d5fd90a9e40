#include "ptxres/model/module_info.h"

#include "ptxres/support/format.h"

namespace ptxres {

std::string part_name(const Origin& origin) {
  return origin.member.empty() && origin.fatbin != 0 ? formatted("fatbin {}", origin.fatbin)
                                                     : origin.member;
}

} // namespace ptxres
