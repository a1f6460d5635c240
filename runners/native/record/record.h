/* What a launch records of itself, from inside the process. Linking or preloading record.c is enough:
 * it times MPI_Init to MPI_Finalize and writes record.txt, where records_folder.h says. */
#ifndef RECORD_H
#define RECORD_H

/* Narrow the timed span. Both are collective over MPI_COMM_WORLD. */
void record_start(void);
void record_stop(void);

/* A program with rounds calls this before each, until it returns 0. Where the launches of a block take turns,
 * it sleeps until the next one, and notes the round in the record `output`, or on standard output if that is NULL.
 * Otherwise there is one round. It is collective too. */
int record_next_round(const char *output);
int record_takes_turns(void);
int record_is_sustained(void); /* Whether the current round is one of many in its turn. */

/* Stop the clock, if that is still to do, and write the record. Collective too. */
void record_write(void);

#endif
