add_layer(reference core ops compare onednn)
target_link_libraries(reference PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} PRIVATE Eigen3::Eigen onednn)
target_include_directories(reference SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
