/* What the timer can tell of a program from its file. Include describe.h first. */
#ifndef EXECUTABLE_H
#define EXECUTABLE_H

#include <link.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* Returns NULL unless it is an ELF file. */
static const char *map_executable(const char *path, size_t *size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  *size = lseek(file, 0, SEEK_END);
  const char *bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return bytes != MAP_FAILED && *size > sizeof(ElfW(Ehdr)) && !memcmp(bytes, ELFMAG, SELFMAG) ? bytes : NULL;
}

/* Whether the file has an MPI inside it, whose calls a preloaded library cannot see. */
static int has_static_mpi(const char *path) {
  size_t size;
  const char *bytes = map_executable(path, &size);
  return bytes && memmem(bytes, size, "MPI_Init", 8) && !memmem(bytes, size, "\0libmpi", 7);
}

static const char *loader_of(const char *path) {
  size_t size;
  const char *bytes = map_executable(path, &size);
  const ElfW(Ehdr) *head = (const void *)bytes;
  if (!bytes || head->e_phoff + head->e_phnum * sizeof(ElfW(Phdr)) > size) return NULL;
  const ElfW(Phdr) *parts = (const void *)(bytes + head->e_phoff);
  for (int i = 0; i < head->e_phnum; i++)
    if (parts[i].p_type == PT_INTERP && parts[i].p_offset < size) return bytes + parts[i].p_offset;
  return NULL;
}

/* The program has ended, so its loader is asked what it loads at its start. That runs none of its code. */
static void describe_libraries(FILE *out, const char *program) {
  const char *loader = loader_of(program);
  int ends[2];
  if (!loader || pipe2(ends, O_CLOEXEC)) return;
  pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    close(STDERR_FILENO);
    execl(loader, loader, "--list", program, NULL);
    _exit(127);
  }
  close(ends[1]);
  FILE *listing = fdopen(ends[0], "r");
  for (char line[PATH_MAX + 256], real[PATH_MAX]; listing && fgets(line, sizeof line, listing);) {
    char *arrow = strstr(line, "=> "), *path = strchr(arrow ? arrow : line, '/'), *end = strstr(line, " (0x");
    if (path && end && (*end = 0, realpath(path, real))) describe_file(out, real);
  }
  waitpid(child, NULL, 0);
}

#endif
