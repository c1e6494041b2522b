# Checks that the example PROGRAM answers --help, and refuses arguments that it has no use for.
cmake_minimum_required(VERSION 3.21...4.0)

execute_process(COMMAND "${PROGRAM}" --help RESULT_VARIABLE status OUTPUT_VARIABLE output)
if(NOT status EQUAL 0 OR NOT output MATCHES "^usage: ")
  message(SEND_ERROR "--help gave the status ${status} and the output: ${output}")
endif()

foreach(arguments IN ITEMS "--helpful" "8x" "8;8" "gemm.hip;8;8;8x")
  execute_process(COMMAND "${PROGRAM}" ${arguments} RESULT_VARIABLE status ERROR_VARIABLE output)
  if(NOT status EQUAL 1 OR NOT output MATCHES "usage: ")
    message(SEND_ERROR "${arguments} gave the status ${status} and the errors: ${output}")
  endif()
endforeach()
