#include "ptxres/model/finding.h"

#include <gtest/gtest.h>

namespace ptxres {
namespace {

TEST(Model, NoAnswerWinsOverAFailure) {
  EXPECT_EQ(exit_code_of(std::vector<Finding>{{.rule = Rule::lower_bound}}), ExitCode::passed);
  EXPECT_EQ(exit_code_of(std::vector<Finding>{{.rule = Rule::budget}}), ExitCode::failed);
  EXPECT_EQ(exit_code_of(std::vector<Finding>{{.rule = Rule::budget}, {.rule = Rule::bad_input}}),
            ExitCode::unanswered);
}

} // namespace
} // namespace ptxres
