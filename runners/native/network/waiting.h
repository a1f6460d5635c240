/* See waiting.c. */
#ifndef WAITING_H
#define WAITING_H

void waiting_begin(void);
void waiting_end(void);

#endif
