# SPDX-License-Identifier: GPL-2.0-or-later
# "make rpm" builds it in a checkout, after "scripts/setup --only build rpm-build scdoc".

# The line tables stay in the program, as in the Debian package's build.
%global debug_package %{nil}

Name:           dcprof
Version:        %{dcprof_version}
Release:        1%{?dist}
Summary:        Whole-system sampling profiler
License:        GPL-2.0-or-later
ExclusiveArch:  x86_64 aarch64

BuildRequires:  %(awk '/^\[/ { on = $1 == "[build]" } on && !/^#/ && NF > 1 && $2 != "-" { printf "%%s ", $2 }' scripts/packages.txt) scdoc
# The tool loads these when it first needs them, so rpm cannot see them.
Requires:       capstone libarchive libcurl libpfm
Suggests:       elfutils-debuginfod-client

%description
dcprof samples every processor and names each sample from the file that really
ran. It unwinds stacks without frame pointers, prints reports, draws flame
graphs, and pushes profiles to ClickHouse or an OTLP receiver.

This package records through BPF or perf events. It has the source of the
optional kernel module, for "dkms install dcprof/%{version}".

%build
%make_build tool man

%install
%make_install PREFIX=%{_prefix} UNITDIR=%{_prefix}/lib/systemd/system

# Installing a profiler does not start it.
%preun
%{?systemd_preun:%systemd_preun dcprof.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart dcprof.service}

%files
%{_bindir}/dcprof*
%{_includedir}/dcprof
%{_prefix}/lib/dcprof
%{_prefix}/lib/systemd/system/dcprof.service
%{_prefix}/src/dcprof-%{version}
%{_datadir}/bash-completion/completions/dcprof*
%{_datadir}/zsh/site-functions/_dcprof
%doc %{_datadir}/doc/dcprof
%{_mandir}/man1/dcprof*
