! The body of every point_to_* in gpu_arrays.f90, which declares `p` and a `mold` of its type.
class(device_array), intent(in) :: self
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
integer(c_int) :: status

status = gpu_c_check_pointer(self%ticket, mold, rank(p))
call report(status, stat, errmsg)
if (status /= 0) return
select rank (p)
rank (1); call c_f_pointer(self%address(), p, self%shape())
rank (2); call c_f_pointer(self%address(), p, self%shape())
rank (3); call c_f_pointer(self%address(), p, self%shape())
rank (4); call c_f_pointer(self%address(), p, self%shape())
rank (5); call c_f_pointer(self%address(), p, self%shape())
rank (6); call c_f_pointer(self%address(), p, self%shape())
rank (7); call c_f_pointer(self%address(), p, self%shape())
end select
