! Makes every covered call, and writes down what MPI tells it. It is compiled once for each of MPI's three interfaces.
! Usage: calls [scan | profiled | marked]. The first two make a call that the library must stop.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name) type(MPI_Status) :: name(2)
#define SOURCE_AND_TAG(status) status%MPI_SOURCE, status%MPI_TAG
#define TAG_OF(i) statuses(i)%MPI_TAG
#define E
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name) integer :: name(MPI_STATUS_SIZE, 2)
#define SOURCE_AND_TAG(status) status(MPI_SOURCE), status(MPI_TAG)
#define TAG_OF(i) statuses(MPI_TAG, i)
#define E , error
#endif
#define WORLD MPI_COMM_WORLD
#define INT MPI_INTEGER

program calls
#if defined F08
  use mpi_f08
#elif defined MODULE
  use mpi
#endif
  implicit none
#if !defined F08 && !defined MODULE
  include 'mpif.h'
#endif
  integer, parameter :: large = 100003
  integer :: error, rank, ranks, next, last, i, log
  integer, volatile :: out(large), in(large)
  HANDLE(MPI_Request) :: requests(2)
  STATUS(status)
  STATUSES(statuses)
  character(20) :: word

  call get_command_argument(1, word)
#ifdef MODULE
  call MPI_Init_thread(MPI_THREAD_FUNNELED, i, error)
#else
  call MPI_Init(error)
#endif
  call MPI_Comm_rank(WORLD, rank E)
  call MPI_Comm_size(WORLD, ranks E)
  next = mod(rank + 1, ranks)
  last = mod(rank + ranks - 1, ranks)
  out = [(i * (rank + 2), i = 1, large)]
  in = 0
  if (word == 'scan') call MPI_Scan(out, in, 1, INT, MPI_SUM, WORLD E)
  if (word == 'profiled') call PMPI_Bcast(out, 1, INT, 0, WORLD E)
  if (word == 'marked') out = transfer(repeat('HPCC-STUDY-PAYLOAD  ', large / 5 + 1), out, large)

  write (word, '(a, i0)') 'transcript.', rank
  open (newunit=log, file=word)
  call messages
  call waits
  call collectives
  call communicators
  call MPI_Finalize(error)
  write (log, '(a)') 'finished'
  if (rank == 0) print '(a)', 'finished'

contains

  subroutine note(what)
    character(*), intent(in) :: what
    write (log, *) what, sum([(int(in(i), 8) * mod(i, 7), i = 1, large)])
    in = 0
  end subroutine

  subroutine note_status(what)
    character(*), intent(in) :: what
    integer :: count
    call MPI_Get_count(status, INT, count E)
    write (log, *) SOURCE_AND_TAG(status), count
    call note(what)
  end subroutine

  subroutine listen
    call MPI_Irecv(in, large, INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests(2) E)
    call MPI_Barrier(WORLD E)
  end subroutine

  subroutine messages
    logical :: found
    call listen
    call MPI_Send(out, large, INT, next, 1, WORLD E)
    call MPI_Wait(requests(2), status E)
    call note_status('send')
    call listen
    call MPI_Ssend(out, 5, INT, next, 2, WORLD E)
    call MPI_Wait(requests(2), MPI_STATUS_IGNORE E)
    call note('ssend')
    call listen
    call MPI_Rsend(out, 6, INT, next, 3, WORLD E)
    call MPI_Wait(requests(2), status E)
    call note_status('rsend')
    call MPI_Isend(out, 7, INT, next, 4, WORLD, requests(1) E)
    call MPI_Request_free(requests(1) E)
    call MPI_Probe(last, 4, WORLD, status E)
    call note_status('probe')
    call MPI_Iprobe(last, 4, WORLD, found, status E)
    write (log, *) found, requests == MPI_REQUEST_NULL
    call MPI_Recv(in, large, INT, last, 4, WORLD, status E)
    call note_status('recv')
    call MPI_Sendrecv(out, large, INT, next, 5, in, large, INT, last, 5, WORLD, status E)
    call note_status('sendrecv')
    in = out
    call MPI_Sendrecv_replace(in, large, INT, next, 6, last, 6, WORLD, status E)
    call note_status('replace')
    call MPI_Irecv(in, 1, INT, last, 99, WORLD, requests(1) E)
    call MPI_Cancel(requests(1) E)
    call MPI_Wait(requests(1), status E)
    call MPI_Test_cancelled(status, found E)
    write (log, *) 'cancelled', found
  end subroutine

  subroutine waits
    integer :: way, index, taken, indices(2)
    logical :: done
    HANDLE(MPI_Request) :: many(100)
    do way = 1, 8
      call listen
      if (mod(way, 2) == 0) call MPI_Issend(out, way, INT, next, way, WORLD, requests(1) E)
      if (mod(way, 2) == 1) call MPI_Irsend(out, way, INT, next, way, WORLD, requests(1) E)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE E)
      done = .false.
      index = 0
      taken = 0
      indices = 0
      do while (requests(2) /= MPI_REQUEST_NULL)
        if (way == 1) call MPI_Waitall(2, requests, statuses E)
        if (way == 2) call MPI_Testall(2, requests, done, statuses E)
        if (way == 3) call MPI_Waitsome(2, requests, taken, indices, statuses E)
        if (way == 4) call MPI_Testsome(2, requests, taken, indices, statuses E)
        if (way == 5) call MPI_Waitany(2, requests, index, status E)
        if (way == 6) call MPI_Testany(2, requests, index, done, status E)
        if (way == 7) call MPI_Test(requests(2), done, status E)
        if (way == 8) call MPI_Request_get_status(requests(2), done, status E)
        if (way == 8 .and. done) call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE E)
      end do
      if (way <= 4) write (log, *) TAG_OF(merge(2, 1, way <= 2))
      if (way > 4) write (log, *) SOURCE_AND_TAG(status)
#ifdef F08
      index = min(index, 1) ! Open MPI 4.1's own mpi_f08 counts these from 0.
      indices = min(indices, 1)
#endif
      write (log, *) way, done, index, taken, indices(1)
      call note('wait')
    end do
    do way = 1, 50
      call MPI_Irecv(in(way), 1, INT, last, way, WORLD, many(way) E)
      call MPI_Isend(out(way), 1, INT, next, way, WORLD, many(50 + way) E)
    end do
    call MPI_Waitall(100, many, MPI_STATUSES_IGNORE E)
    call note('many')
  end subroutine

  subroutine collectives
    integer :: counts(ranks), offsets(ranks)
    double precision :: reals(2)
    if (rank == 1) in = out
    call MPI_Bcast(in, large, INT, 1, WORLD E)
    call note('bcast')
    call MPI_Gather(out, 9, INT, in, 9, INT, 1, WORLD E)
    call note('gather')
    call MPI_Allgather(out, 9000, INT, in, 9000, INT, WORLD E)
    call note('allgather')
    call MPI_Alltoall(out, 900, MPI_DOUBLE_COMPLEX, in, 900, MPI_DOUBLE_COMPLEX, WORLD E)
    call note('alltoall')
    counts = [(rank + i, i = 1, ranks)]
    offsets = [(20 * i, i = 1, ranks)]
    call MPI_Alltoallv(out, counts, offsets, INT, in, counts, offsets, INT, WORLD E)
    call note('alltoallv')
    call MPI_Reduce(out, in, large, INT, MPI_MAX, 1, WORLD E)
    call note('reduce')
    reals = [rank, 2 * rank]
    call MPI_Allreduce(MPI_IN_PLACE, reals, 2, MPI_DOUBLE_PRECISION, MPI_SUM, WORLD E)
    write (log, *) reals
  end subroutine

  subroutine communicators
    HANDLE(MPI_Comm) :: made(7)
    HANDLE(MPI_Group) :: group
    integer :: which
    call MPI_Comm_dup(WORLD, made(1) E)
    call MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, made(2) E)
    call MPI_Comm_group(WORLD, group E)
    call MPI_Comm_create(WORLD, group, made(3) E)
    call MPI_Comm_split(WORLD, merge(MPI_UNDEFINED, 0, rank == 0), -rank, made(4) E)
    call MPI_Cart_create(WORLD, 2, [ranks, 1], [.true., .false.], .false., made(5) E)
    call MPI_Cart_sub(made(5), [.false., .true.], made(6) E)
    call MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made(7) E)
    do which = 1, 7
      if (made(which) == MPI_COMM_NULL) cycle
      call MPI_Allgather(out, 3, INT, in, 3, INT, made(which) E)
      call note('communicator')
      call MPI_Comm_free(made(which) E)
    end do
  end subroutine
end program
