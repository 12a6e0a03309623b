// What must be equal between runs of the same cases, however they were split or interrupted.
#pragma once

#include "reports/store/database.h"
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {

class Sameness : public Driving {
 protected:
  [[nodiscard]] Words rows(const std::string& run, const char* sql) const {
    const Database database(folder / run / "run.db", false);
    Words texts;
    for (Statement row = database.prepare(sql); row.step();) texts.push_back(row.text(0));
    return texts;
  }

  [[nodiscard]] Json findings(const std::string& run) const {
    Json list = Json::array();
    for (const Json& finding : Json(summary(run).at("findings"))) {
      Json& kept = list.emplace_back();
      for (const char* key :
           {"signature", "count", "case", "original", "known", "reproduced", "fields"})
        kept[key] = finding.at(key);
      kept["repro"] = read(run + "/" + finding.at("repro").get<std::string>());
    }
    return list;
  }

  void expect_same(const std::string& left, const std::string& right) const {
    for (const char* sql : {"SELECT id || line || verdict || tier || status || call || rule || "
                            "reason || signature || "
                            "engines_planned || engines_run || engines_skipped || first_engine "
                            "FROM results ORDER BY id",
                            "SELECT name || first_case FROM behaviours ORDER BY name"}) {
      const Words one = rows(left, sql);
      const Words other = rows(right, sql);
      ASSERT_FALSE(one.empty()) << sql;
      const auto [here, there] = std::ranges::mismatch(one, other);
      EXPECT_EQ(here == one.end() ? "" : *here, there == other.end() ? "" : *there);
    }
    for (const char* key :
         {"ending", "cases", "verdicts", "tested", "support", "unconfirmed", "seed"})
      EXPECT_EQ(summary(left).at(key), summary(right).at(key)) << key;
    EXPECT_EQ(findings(left), findings(right));
  }
};

}  // namespace dnnfuzz
