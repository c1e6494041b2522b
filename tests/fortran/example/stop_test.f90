program a_failure_without_stat_stops_with_its_message
  use gpu_arrays
  implicit none
  type(device_array) :: d

  call d%fill(1.0)
  print '(a)', 'went on'
end program
