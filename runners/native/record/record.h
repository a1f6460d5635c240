/* What a launch records of itself, from inside the process. Linking or preloading record.c is enough:
 * it times MPI_Init to MPI_Finalize and writes record.txt in the working folder. */
#ifndef RECORD_H
#define RECORD_H

/* Narrow the timed span. Both are collective over MPI_COMM_WORLD. */
void record_start(void);
void record_stop(void);

/* Stop the clock, if that is still to do, and write the record. Collective too. */
void record_write(void);

#endif
