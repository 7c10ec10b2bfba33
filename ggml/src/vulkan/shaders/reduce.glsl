/* Sums and maxima over a work group, whatever the size of its subgroups. Every thread must call them. */
shared float subgroup_results[GROUP_SIZE];

void share(float subgroup_result) {
    barrier();
    if (subgroupElect()) subgroup_results[gl_SubgroupID] = subgroup_result;
    barrier();
}

float group_sum(float x) {
    share(subgroupAdd(x));
    float sum = 0;
    for (uint n = 0; n < gl_NumSubgroups; n++) sum += subgroup_results[n];
    return sum;
}

float group_max(float x) {
    share(subgroupMax(x));
    for (uint n = 0; n < gl_NumSubgroups; n++) x = max(x, subgroup_results[n]);
    return x;
}
