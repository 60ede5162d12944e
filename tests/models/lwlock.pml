/*
 * Processes on any mix of strategies, around PostgreSQL's own queue. What a strategy adds is any
 * number of attempts that write nothing to a busy lock and never queue. Checked: exclusion, and
 * that nobody sleeps for ever (an invalid end state).
 */
#define PROCESSES 3
#define ROUNDS 2
#define EXCLUSIVE 100

byte state;                 /* EXCLUSIVE, or the number of shared holders */
bool release_ok = true;
byte queue[PROCESSES], queued;
bool wants_exclusive[PROCESSES], waiting[PROCESSES], woken[PROCESSES];
byte writers, readers;

inline attempt() {
    d_step {
        got = (wants_exclusive[_pid] -> state == 0 : state < EXCLUSIVE);
        state = state + (got -> (wants_exclusive[_pid] -> EXCLUSIVE : 1) : 0)
    }
}

inline remove_from_queue(place) {
    waiting[queue[place]] = false;
    for (j : place .. queued - 2) { queue[j] = queue[j + 1] }
    queued--; queue[queued] = 0; j = 0
}

inline sleep() { atomic { woken[_pid] -> woken[_pid] = false } }

inline stock_acquire() {
    do
    :: attempt();
       if :: got -> break :: else fi;
       d_step { queue[queued] = _pid; queued++; waiting[_pid] = true };
       attempt();
       if
       :: got ->
          d_step {
              was_queued = waiting[_pid];
              if
              :: was_queued -> do :: queue[i] != _pid -> i++ :: else -> break od;
                               remove_from_queue(i); i = 0
              :: else
              fi
          };
          if :: !was_queued -> release_ok = true; sleep() :: else fi;
          break
       :: else -> sleep(); release_ok = true
       fi
    od
}

inline release() {
    d_step {
        state = state - (wants_exclusive[_pid] -> EXCLUSIVE : 1);
        must_wake = state == 0 && queued > 0 && release_ok
    };
    if
    :: must_wake ->
       /* The first waiter, and with a shared one all the others that are shared. */
       d_step {
           got = false;
           do
           :: i < queued && got && wants_exclusive[queue[i]] -> i++
           :: i < queued && !(got && wants_exclusive[queue[i]]) ->
              got = true; woken[queue[i]] = true; must_wake = !wants_exclusive[queue[i]];
              remove_from_queue(i);
              if :: !must_wake -> break :: else fi
           :: else -> break
           od;
           release_ok = !got; i = 0
       }
    :: else
    fi
}

active [PROCESSES] proctype backend() {
    byte round, i, j;
    bool got, was_queued, must_wake;
    for (round : 1 .. ROUNDS) {
        if :: wants_exclusive[_pid] = true :: wants_exclusive[_pid] = false fi;
        do
        :: attempt(); if :: got -> break :: else fi
#ifdef SPLIT_ATTEMPT
        /* The flaw: trusting the non-locked test. */
        :: state == 0 -> state = state + (wants_exclusive[_pid] -> EXCLUSIVE : 1); break
#endif
        :: stock_acquire(); break
        od;
        atomic {
            if :: wants_exclusive[_pid] -> writers++ :: else -> readers++ fi;
            assert(writers == 0 || (writers == 1 && readers == 0))
        };
        d_step { if :: wants_exclusive[_pid] -> writers-- :: else -> readers-- fi };
        release()
    }
}
