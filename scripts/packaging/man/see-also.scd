
# SEE ALSO

*dcprof*(1)
