weir_library(replay SOURCES message_replay.cpp replay_plan.cpp wire_player.cpp
             PUBLIC weir::trace weir::traffic)
