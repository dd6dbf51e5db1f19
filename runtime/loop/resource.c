#include "runtime/loop/resource.h"

bool resource_obeys_by_leaving(const struct resource *resource, enum shutdown_command command)
{
    (void)resource;
    return command < COMMAND_ABORT;
}

void registry_init(struct registry *registry)
{
    list_init(&registry->resources);
    registry->order = (struct order){.command = COMMAND_SERVE, .deadline_ns = NEVER};
}

void registry_add(struct registry *registry, struct resource *resource,
                  const struct resource_kind *kind)
{
    resource->kind = kind;
    list_prepend(&registry->resources, &resource->link);
    if (registry->order.command != COMMAND_SERVE)
        kind->tell(resource, &registry->order);
}

void registry_remove(struct resource *resource)
{
    list_unlink(&resource->link);
}

void registry_tell(struct registry *registry, const struct order *order)
{
    assert(order->command >= registry->order.command);
    registry->order = *order;
    list_each (link, &registry->resources) {
        struct resource *resource = container_of(link, struct resource, link);
        resource->kind->tell(resource, &registry->order);
    }
}

bool registry_obeyed(const struct registry *registry)
{
    list_each (link, &registry->resources) {
        const struct resource *resource = container_of(link, struct resource, link);
        if (resource->kind->obeyed && !resource->kind->obeyed(resource, registry->order.command))
            return false;
    }
    return true;
}

void registry_describe(const struct registry *registry, struct text *text)
{
    list_each (link, &registry->resources) {
        const struct resource *resource = container_of(link, struct resource, link);
        if (resource->kind->describe)
            resource->kind->describe(resource, text);
    }
}
