! Expands WITH_DESTINATION(name, declaration) for each rank. An array is intent(inout), so that it cannot have a vector
! subscript. A scalar has no intent, since it may be the result of `section`.
#define SCALAR class(*), target :: destination
#define ARRAY class(*), intent(inout), target :: destination
  WITH_DESTINATION(to_0, SCALAR)
  WITH_DESTINATION(to_1, ARRAY(:))
  WITH_DESTINATION(to_2, ARRAY(:,:))
  WITH_DESTINATION(to_3, ARRAY(:,:,:))
  WITH_DESTINATION(to_4, ARRAY(:,:,:,:))
  WITH_DESTINATION(to_5, ARRAY(:,:,:,:,:))
  WITH_DESTINATION(to_6, ARRAY(:,:,:,:,:,:))
  WITH_DESTINATION(to_7, ARRAY(:,:,:,:,:,:,:))
  WITH_DESTINATION(to_8, ARRAY(:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_9, ARRAY(:,:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_10, ARRAY(:,:,:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_11, ARRAY(:,:,:,:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_12, ARRAY(:,:,:,:,:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_13, ARRAY(:,:,:,:,:,:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_14, ARRAY(:,:,:,:,:,:,:,:,:,:,:,:,:,:))
  WITH_DESTINATION(to_15, ARRAY(:,:,:,:,:,:,:,:,:,:,:,:,:,:,:))
