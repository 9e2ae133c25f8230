weir_library(results
             SOURCES bounds.cpp fault_text.cpp flows_csv.cpp measured.cpp message_log.cpp
                     output_folder.cpp result_json.cpp summary.cpp summary_row.cpp timeline.cpp
                     timeline_csv.cpp totals.cpp slowdown.cpp standalone.cpp watchdog_notes.cpp
                     wave_file.cpp
             PUBLIC weir::scenario PRIVATE weir::tools nlohmann_json::nlohmann_json)
