! The bindings of hipbuf_array for one type of pointer.
    procedure, private :: TYPED(point), TYPED(wrap), TYPED(allocate_source), TYPED(allocate_mold)
    generic :: point_to => TYPED(point)
    generic :: wrap => TYPED(wrap)
    generic :: allocate => TYPED(allocate_source), TYPED(allocate_mold)
