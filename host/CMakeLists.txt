add_subdirectory(trace)
add_subdirectory(traffic)
add_subdirectory(replay)
