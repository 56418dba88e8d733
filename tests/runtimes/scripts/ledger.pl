# SPDX-License-Identifier: GPL-2.0-or-later
# ledger.pl MODE [SECONDS]: see ../interpreters.bash.
use strict;
use warnings;
use List::Util qw(first);
use Time::HiRes qw(clock_gettime CLOCK_THREAD_CPUTIME_ID);

sub now { clock_gettime(CLOCK_THREAD_CPUTIME_ID) }

sub spin {
    my $end = now() + shift;
    while (now() < $end) {
        my $total = 0;
        $total += $_ for 1 .. 5000;
    }
}

package Ledger {
    sub settle {
        eval { $_[0]->() };
    }
}

sub print_traceback {
    my $line = (caller 0)[2];
    for (my $depth = 1; my @call = caller $depth; $depth++) {
        next if $call[3] eq '(eval)';
        print "$call[3] $line\n";
        $line = $call[2];
    }
    print "main $line\n";
}

sub stop {
    print_traceback(); print "ready\n"; sleep 600;
}

sub park {
    Ledger::settle(sub {
        first { stop() } 1;
    });
}

sub validate { spin(@_) }
sub through_c { my $seconds = shift; first { spin($seconds) } 1 }

sub timed {
    my ($name, $argument) = @_;
    my $start = now();
    main->can($name)->($argument);
    print "$name ", now() - $start, "\n";
}

sub shares {
    my $seconds = shift;
    timed('main::validate', $seconds * 0.5);
    timed('Ledger::settle', sub { spin($seconds * 0.3) });
    timed('main::through_c', $seconds * 0.2);
}

sub lane_0 { $_[0]->() }
sub lane_1 { $_[0]->() }
sub lane_2 { $_[0]->() }

sub churn {
    my $end = now() + shift;
    for (my $number = 1001; now() < $end; $number++) {
        eval "sub made_$number { spin(" . ($number % 200 ? 0.0005 : 0.1) . ") }";
        main->can('lane_' . $number % 3)->(main->can("made_$number"));
        delete $main::{"made_$number"};
    }
}

$| = 1;
my $mode = shift;
main->can($mode)->(@ARGV);
