
# THE MODULE

With the kernel module loaded (*modprobe dcprof*), each sample is tied to the
file that was mapped when it was taken. Without it, *dcprof record* uses BPF
or perf events, and says so. *dcprof-start*(1) loads the module and records the whole
system until *dcprof-stop*(1). The systemd unit *dcprof.service* records all the
time, into _/var/lib/dcprof_.

Under Secure Boot the kernel loads only signed modules. DKMS signs with a key of
its own, which is enrolled once, and confirmed at the next boot:

```
mokutil --import /var/lib/dkms/mok.pub
```

# A FLEET

*dcprof-push*(1) and *dcprof record --push* send recordings to ClickHouse or an
OTLP receiver. A ClickHouse URL is an input of *report*, *view*, *diff* and
*export*. Credentials come from *DCPROF_STORE_USER* and *DCPROF_STORE_PASSWORD*,
or from the file that *DCPROF_STORE_CREDENTIALS* names. *DCPROF_STORE_CA* names a
file of certificate authorities.

# EXIT STATUS

0 when done, even if a file could be read only in part; 1 on failure; 2 on wrong
usage. *dcprof record* exits with the status of the command that it ran.

# FILES

_dcprof.data_
	The default recording. The one before is kept as _dcprof.data.old_.

_$XDG\_CACHE\_HOME/dcprof_
	Copies of the binaries that ran, for source lines and disassembly.

_/dev/dcprof_
	The module's device.

# SEE ALSO

*perf*(1), and the manual in _share/doc/dcprof_ under the installation's prefix.
