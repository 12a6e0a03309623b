embed_files(prelude.inc repro/prelude/*.inc)
embed_files(planner.inc repro/first_plan.inc)
embed_files(pytorch_script.inc ticket/pytorch_script.py.in)
embed_files(known_issues.inc ${PROJECT_SOURCE_DIR}/suites/corpus/known-issues.toml)
embed_files(page_assets.inc render/assets/*)

add_layer(reports store triage known compare merge nights page render repro ticket)
target_link_libraries(reports PUBLIC reference nlohmann_json::nlohmann_json
  PRIVATE SQLite::SQLite3 tomlplusplus::tomlplusplus)
