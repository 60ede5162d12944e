#include "common/links.h"

#include <sys/stat.h>
#include <unistd.h>

bool link_is_misleading(const char *path)
{
    struct stat link, target;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != 0 &&
           link.st_uid != geteuid() && stat(path, &target) == 0 && target.st_uid != link.st_uid;
}
