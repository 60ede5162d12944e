/*
 * preload/abi/settings.h: two commands change a setting while a server process, whose deadline has
 * come, works out what is in force. Checked: in the end, the last setting is in force everywhere.
 */
#define LOCKS 2

byte setting, version, in_force[LOCKS];

inline resolve() {
    do
    :: seen = version;
       for (lock : 0 .. LOCKS - 1) {
           value = setting;
           if :: in_force[lock] != value -> in_force[lock] = value :: else fi
       }
#ifdef NO_RECHECK
       break
#else
       if :: seen == version -> break :: else fi
#endif
    od
}

proctype resolver(byte wanted) {
    byte seen, lock, value;
    if :: wanted -> setting = wanted; version++ :: else fi;
    resolve()
}

init {
    atomic { run resolver(1); run resolver(2); run resolver(0) }
    _nr_pr == 1;
    assert(in_force[0] == setting && in_force[1] == setting)
}
