weir_library(regress
  SOURCES coverage.cpp html.cpp record.cpp regress.cpp reports.cpp result_folder.cpp suite.cpp
          test_plan.cpp verdict.cpp
  PUBLIC weir::tools
  PRIVATE weir::scenario nlohmann_json::nlohmann_json Threads::Threads)
