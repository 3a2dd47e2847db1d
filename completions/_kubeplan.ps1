
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'kubeplan' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'kubeplan'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'kubeplan' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('validate', 'validate', [CompletionResultType]::ParameterValue, 'Checks the template with no cluster, and reports every problem at once')
            [CompletionResult]::new('render', 'render', [CompletionResultType]::ParameterValue, 'Prints the template''s final objects, Secret values included, with no cluster')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Shows the plan with a diff for every step, and writes nothing')
            [CompletionResult]::new('sync', 'sync', [CompletionResultType]::ParameterValue, 'Plans, shows the plan, and executes it')
            [CompletionResult]::new('rollback', 'rollback', [CompletionResultType]::ParameterValue, 'Takes a set back to an earlier revision, or takes back a Stack''s last run')
            [CompletionResult]::new('delete', 'delete', [CompletionResultType]::ParameterValue, 'Destroys a whole set, or the sets of a Stack, in phases')
            [CompletionResult]::new('test', 'test', [CompletionResultType]::ParameterValue, 'Runs the test hooks of a set, or of the sets of a Stack, and shows their logs')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Shows the members of a set as a tree, with their health; exits 1 unless all are there and ready')
            [CompletionResult]::new('history', 'history', [CompletionResultType]::ParameterValue, 'Lists the revisions of a set or a Stack, or shows what one of them changed')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Lists the sets in a namespace, when each last changed, and its latest revision')
            [CompletionResult]::new('lock', 'lock', [CompletionResultType]::ParameterValue, 'Pins each remote chart and module in kubeplan.lock, for every environment and cluster')
            [CompletionResult]::new('outdated', 'outdated', [CompletionResultType]::ParameterValue, 'Lists the locked, the allowed and the newest version of each remote chart and module')
            [CompletionResult]::new('import', 'import', [CompletionResultType]::ParameterValue, 'Writes a Stack from a helmfile, from the files of Argo CD or Flux, or from the Helm releases in a cluster')
            [CompletionResult]::new('disown', 'disown', [CompletionResultType]::ParameterValue, 'Forgets a set, or the sets of a Stack, with their history, and leaves the objects running')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Prints a clean template of a set, or of what is in a namespace')
            [CompletionResult]::new('reconcile', 'reconcile', [CompletionResultType]::ParameterValue, 'Runs a controller by hand, until it has nothing left to do')
            [CompletionResult]::new('sandbox', 'sandbox', [CompletionResultType]::ParameterValue, 'Runs the local control plane in the foreground, and prints its kubeconfig''s path')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Prints shell completions')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'kubeplan;validate' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The set''s namespace [default: the Template''s, or "default"]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The set''s namespace [default: the Template''s, or "default"]')
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'With --follow: read this folder in place of a repository; repeatable')
            [CompletionResult]::new('--clusters', '--clusters', [CompletionResultType]::ParameterName, 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--all-envs', '--all-envs', [CompletionResultType]::ParameterName, 'Check every environment')
            [CompletionResult]::new('--no-secrets', '--no-secrets', [CompletionResultType]::ParameterName, 'Use placeholders for secret variables that are not set, and for files that cannot be decrypted')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;render' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The set''s namespace, as expressions and charts see it [default: the Template''s, or "default"]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The set''s namespace, as expressions and charts see it [default: the Template''s, or "default"]')
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'With --follow: read this folder in place of a repository; repeatable')
            [CompletionResult]::new('--clusters', '--clusters', [CompletionResultType]::ParameterName, 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--values', '--values', [CompletionResultType]::ParameterName, 'Print the merged values of each chart, its defaults included, and no objects')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;diff' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--save-plan', '--save-plan', [CompletionResultType]::ParameterName, 'With a dry run: record the plan, for --plan')
            [CompletionResult]::new('--plan', '--plan', [CompletionResultType]::ParameterName, 'Go ahead only if the plan is still the one in this file')
            [CompletionResult]::new('--skip', '--skip', [CompletionResultType]::ParameterName, 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks')
            [CompletionResult]::new('--max-deletes', '--max-deletes', [CompletionResultType]::ParameterName, 'Refuse a plan that deletes more than N objects')
            [CompletionResult]::new('--deny', '--deny', [CompletionResultType]::ParameterName, 'Refuse a plan that has an effect of these types')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept effects of these types in this run: data-loss, or what the set denies')
            [CompletionResult]::new('--adopt', '--adopt', [CompletionResultType]::ParameterName, 'Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable')
            [CompletionResult]::new('--reclaim', '--reclaim', [CompletionResultType]::ParameterName, 'Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template''s; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable')
            [CompletionResult]::new('--regenerate', '--regenerate', [CompletionResultType]::ParameterName, 'Have a chart make up the passwords, keys and certificates of this object anew; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'Compare with the merge base of this git ref, and use no cluster; with --sandbox, a throwaway one')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'With --base and --sandbox: enforce these ValidatingAdmissionPolicies, with their bindings and parameters; repeatable')
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'With --follow: read this folder in place of a repository; repeatable')
            [CompletionResult]::new('--clusters', '--clusters', [CompletionResultType]::ParameterName, 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Show every diff in full: shared label changes with each object, and the schemas of CRDs')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Show the steps and their effects, with no diffs')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With a dry run: exit 3 if anything would change')
            [CompletionResult]::new('--recheck', '--recheck', [CompletionResultType]::ParameterName, 'Ask the server about every object and run Helm for every chart, with no shortcut')
            [CompletionResult]::new('--no-hooks', '--no-hooks', [CompletionResultType]::ParameterName, 'Run no hook of Helm, Argo CD or kluctl')
            [CompletionResult]::new('--prune-sets', '--prune-sets', [CompletionResultType]::ParameterName, 'Also delete the sets that have left the Stack')
            [CompletionResult]::new('--allow-cascade', '--allow-cascade', [CompletionResultType]::ParameterName, 'Delete a Namespace or CRD even if others'' objects go with it')
            [CompletionResult]::new('--forget-helm', '--forget-helm', [CompletionResultType]::ParameterName, 'Delete Helm''s records of the set''s releases, once their objects are adopted')
            [CompletionResult]::new('--allow-replace', '--allow-replace', [CompletionResultType]::ParameterName, 'Delete and create again an object whose immutable field changed')
            [CompletionResult]::new('--create-namespace', '--create-namespace', [CompletionResultType]::ParameterName, 'Create the set''s namespace if it is missing; it does not become a member')
            [CompletionResult]::new('--no-prune', '--no-prune', [CompletionResultType]::ParameterName, 'Leave the members that the template no longer has, and the changes that would make a controller delete anything')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--all-envs', '--all-envs', [CompletionResultType]::ParameterName, 'With --base: cover every environment')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;sync' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--save-plan', '--save-plan', [CompletionResultType]::ParameterName, 'With a dry run: record the plan, for --plan')
            [CompletionResult]::new('--plan', '--plan', [CompletionResultType]::ParameterName, 'Go ahead only if the plan is still the one in this file')
            [CompletionResult]::new('--skip', '--skip', [CompletionResultType]::ParameterName, 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks')
            [CompletionResult]::new('--max-deletes', '--max-deletes', [CompletionResultType]::ParameterName, 'Refuse a plan that deletes more than N objects')
            [CompletionResult]::new('--deny', '--deny', [CompletionResultType]::ParameterName, 'Refuse a plan that has an effect of these types')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept effects of these types in this run: data-loss, or what the set denies')
            [CompletionResult]::new('--adopt', '--adopt', [CompletionResultType]::ParameterName, 'Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable')
            [CompletionResult]::new('--reclaim', '--reclaim', [CompletionResultType]::ParameterName, 'Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template''s; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable')
            [CompletionResult]::new('--regenerate', '--regenerate', [CompletionResultType]::ParameterName, 'Have a chart make up the passwords, keys and certificates of this object anew; repeatable')
            [CompletionResult]::new('--soak', '--soak', [CompletionResultType]::ParameterName, 'Then watch for this long, and fail at the first restart or loss of readiness; implies --wait [default: 10s with --rollback-on-failure]')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'A note to store with the revision')
            [CompletionResult]::new('--history', '--history', [CompletionResultType]::ParameterName, 'How many revisions to keep; 0 stores none [default: the Template''s, or 10]')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Show every diff in full: shared label changes with each object, and the schemas of CRDs')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Show the steps and their effects, with no diffs')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With a dry run: exit 3 if anything would change')
            [CompletionResult]::new('--recheck', '--recheck', [CompletionResultType]::ParameterName, 'Ask the server about every object and run Helm for every chart, with no shortcut')
            [CompletionResult]::new('--no-hooks', '--no-hooks', [CompletionResultType]::ParameterName, 'Run no hook of Helm, Argo CD or kluctl')
            [CompletionResult]::new('--prune-sets', '--prune-sets', [CompletionResultType]::ParameterName, 'Also delete the sets that have left the Stack')
            [CompletionResult]::new('--allow-cascade', '--allow-cascade', [CompletionResultType]::ParameterName, 'Delete a Namespace or CRD even if others'' objects go with it')
            [CompletionResult]::new('--forget-helm', '--forget-helm', [CompletionResultType]::ParameterName, 'Delete Helm''s records of the set''s releases, once their objects are adopted')
            [CompletionResult]::new('--allow-replace', '--allow-replace', [CompletionResultType]::ParameterName, 'Delete and create again an object whose immutable field changed')
            [CompletionResult]::new('--create-namespace', '--create-namespace', [CompletionResultType]::ParameterName, 'Create the set''s namespace if it is missing; it does not become a member')
            [CompletionResult]::new('--no-prune', '--no-prune', [CompletionResultType]::ParameterName, 'Leave the members that the template no longer has, and the changes that would make a controller delete anything')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'Stream the logs of the Jobs and hooks that are awaited')
            [CompletionResult]::new('--force-finalizers', '--force-finalizers', [CompletionResultType]::ParameterName, 'Once the deadline has passed, remove third parties'' finalizers from our terminating members')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until every member is ready, and destroy only after that')
            [CompletionResult]::new('--rollback-on-failure', '--rollback-on-failure', [CompletionResultType]::ParameterName, 'After a failure, restore the state from before the run; implies --wait')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'follow')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;rollback' {
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'The revision to go back to [default: the latest good one that differs from the present one]')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--save-plan', '--save-plan', [CompletionResultType]::ParameterName, 'With a dry run: record the plan, for --plan')
            [CompletionResult]::new('--plan', '--plan', [CompletionResultType]::ParameterName, 'Go ahead only if the plan is still the one in this file')
            [CompletionResult]::new('--skip', '--skip', [CompletionResultType]::ParameterName, 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks')
            [CompletionResult]::new('--max-deletes', '--max-deletes', [CompletionResultType]::ParameterName, 'Refuse a plan that deletes more than N objects')
            [CompletionResult]::new('--deny', '--deny', [CompletionResultType]::ParameterName, 'Refuse a plan that has an effect of these types')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept effects of these types in this run: data-loss, or what the set denies')
            [CompletionResult]::new('--adopt', '--adopt', [CompletionResultType]::ParameterName, 'Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable')
            [CompletionResult]::new('--reclaim', '--reclaim', [CompletionResultType]::ParameterName, 'Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template''s; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'A note to store with the revision')
            [CompletionResult]::new('--history', '--history', [CompletionResultType]::ParameterName, 'How many revisions to keep; 0 stores none [default: the Template''s, or 10]')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('--regenerate', '--regenerate', [CompletionResultType]::ParameterName, 'Have a chart make up the passwords, keys and certificates of this object anew; repeatable')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Show every diff in full: shared label changes with each object, and the schemas of CRDs')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Show the steps and their effects, with no diffs')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With a dry run: exit 3 if anything would change')
            [CompletionResult]::new('--recheck', '--recheck', [CompletionResultType]::ParameterName, 'Ask the server about every object and run Helm for every chart, with no shortcut')
            [CompletionResult]::new('--no-hooks', '--no-hooks', [CompletionResultType]::ParameterName, 'Run no hook of Helm, Argo CD or kluctl')
            [CompletionResult]::new('--allow-cascade', '--allow-cascade', [CompletionResultType]::ParameterName, 'Delete a Namespace or CRD even if others'' objects go with it')
            [CompletionResult]::new('--forget-helm', '--forget-helm', [CompletionResultType]::ParameterName, 'Delete Helm''s records of the set''s releases, once their objects are adopted')
            [CompletionResult]::new('--allow-replace', '--allow-replace', [CompletionResultType]::ParameterName, 'Delete and create again an object whose immutable field changed')
            [CompletionResult]::new('--create-namespace', '--create-namespace', [CompletionResultType]::ParameterName, 'Create the set''s namespace if it is missing; it does not become a member')
            [CompletionResult]::new('--no-prune', '--no-prune', [CompletionResultType]::ParameterName, 'Leave the members that the template no longer has, and the changes that would make a controller delete anything')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'Stream the logs of the Jobs and hooks that are awaited')
            [CompletionResult]::new('--force-finalizers', '--force-finalizers', [CompletionResultType]::ParameterName, 'Once the deadline has passed, remove third parties'' finalizers from our terminating members')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until every member is ready, and destroy only after that')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--prune-sets', '--prune-sets', [CompletionResultType]::ParameterName, 'Also delete the sets that have left the Stack')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;delete' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('--save-plan', '--save-plan', [CompletionResultType]::ParameterName, 'With a dry run: record the plan, for --plan')
            [CompletionResult]::new('--plan', '--plan', [CompletionResultType]::ParameterName, 'Go ahead only if the plan is still the one in this file')
            [CompletionResult]::new('--skip', '--skip', [CompletionResultType]::ParameterName, 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks')
            [CompletionResult]::new('--max-deletes', '--max-deletes', [CompletionResultType]::ParameterName, 'Refuse a plan that deletes more than N objects')
            [CompletionResult]::new('--deny', '--deny', [CompletionResultType]::ParameterName, 'Refuse a plan that has an effect of these types')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept effects of these types in this run: data-loss, or what the set denies')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Show every diff in full: shared label changes with each object, and the schemas of CRDs')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Show the steps and their effects, with no diffs')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With a dry run: exit 3 if anything would change')
            [CompletionResult]::new('--recheck', '--recheck', [CompletionResultType]::ParameterName, 'Ask the server about every object and run Helm for every chart, with no shortcut')
            [CompletionResult]::new('--no-hooks', '--no-hooks', [CompletionResultType]::ParameterName, 'Run no hook of Helm, Argo CD or kluctl')
            [CompletionResult]::new('--prune-sets', '--prune-sets', [CompletionResultType]::ParameterName, 'Also delete the sets that have left the Stack')
            [CompletionResult]::new('--allow-cascade', '--allow-cascade', [CompletionResultType]::ParameterName, 'Delete a Namespace or CRD even if others'' objects go with it')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'Stream the logs of the Jobs and hooks that are awaited')
            [CompletionResult]::new('--force-finalizers', '--force-finalizers', [CompletionResultType]::ParameterName, 'Once the deadline has passed, remove third parties'' finalizers from our terminating members')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'A delete always waits; the flag is taken for the sake of habit')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;test' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Show the tests, and run none')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the tests, and run none')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'The logs are always shown; the flag is taken for the sake of habit')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;status' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Keep the tree up to date until all are ready, one fails, or the deadline passes')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'Stream the logs of the Jobs that are awaited')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;history' {
            [CompletionResult]::new('--revision', '--revision', [CompletionResultType]::ParameterName, 'Show what this revision changed, and why it failed')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Show every diff in full: shared label changes with each object, and the schemas of CRDs')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Show the steps, with no diffs')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;list' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'List the sets of every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'List the sets of every namespace')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;lock' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--update', '--update', [CompletionResultType]::ParameterName, 'Move to the newest version in the range: of these charts or modules, or of all')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;outdated' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'Exit 3 if any has a newer version')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;import' {
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'The folder to write to; no file is overwritten')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The Stack''s name, which no other Stack on its clusters may have [default: from the folder]')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'The helmfile, or what --follow starts from')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The helmfile, or what --follow starts from')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of its environments; repeatable')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of its environments; repeatable')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'With --helm: where a chart comes from, if Helm''s repositories do not tell; repeatable')
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'With --follow: read this folder in place of a repository; repeatable')
            [CompletionResult]::new('--clusters', '--clusters', [CompletionResultType]::ParameterName, 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'With --follow: the variables and values that are not in Git; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Evaluate it, although its name is not that of a helmfile')
            [CompletionResult]::new('--helm', '--helm', [CompletionResultType]::ParameterName, 'Take the releases that Helm has installed in the namespace')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'With --helm: in every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'With --helm: in every namespace')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;disown' {
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'Hand the objects to this tool, with a record of each release; it needs the template')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set''s name: needed for plain manifests, and overrides a Template''s')
            [CompletionResult]::new('-e', '-e', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'One of the Template''s environments')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Sets a variable; repeatable')
            [CompletionResult]::new('--var-file', '--var-file', [CompletionResultType]::ParameterName, 'Sets variables from a YAML or JSON map, or a .env file; repeatable')
            [CompletionResult]::new('--allowed-dir', '--allowed-dir', [CompletionResultType]::ParameterName, 'Lets the Template read this folder, although it is outside its repository; repeatable')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable')
            [CompletionResult]::new('--save-plan', '--save-plan', [CompletionResultType]::ParameterName, 'With a dry run: record the plan, for --plan')
            [CompletionResult]::new('--plan', '--plan', [CompletionResultType]::ParameterName, 'Go ahead only if the plan is still the one in this file')
            [CompletionResult]::new('--skip', '--skip', [CompletionResultType]::ParameterName, 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks')
            [CompletionResult]::new('--max-deletes', '--max-deletes', [CompletionResultType]::ParameterName, 'Refuse a plan that deletes more than N objects')
            [CompletionResult]::new('--deny', '--deny', [CompletionResultType]::ParameterName, 'Refuse a plan that has an effect of these types')
            [CompletionResult]::new('--allow', '--allow', [CompletionResultType]::ParameterName, 'Accept effects of these types in this run: data-loss, or what the set denies')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--offline', '--offline', [CompletionResultType]::ParameterName, 'Download nothing: take charts, modules and URLs from the cache, or fail')
            [CompletionResult]::new('--trust', '--trust', [CompletionResultType]::ParameterName, 'Let a helmfile run its commands in a preview, or although its name is not that of one')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the plan, and write nothing')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Show every diff in full: shared label changes with each object, and the schemas of CRDs')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Show the steps and their effects, with no diffs')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With a dry run: exit 3 if anything would change')
            [CompletionResult]::new('--recheck', '--recheck', [CompletionResultType]::ParameterName, 'Ask the server about every object and run Helm for every chart, with no shortcut')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before destroying or replacing; with no terminal nothing asks')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'Stream the logs of the Jobs and hooks that are awaited')
            [CompletionResult]::new('--force-finalizers', '--force-finalizers', [CompletionResultType]::ParameterName, 'Once the deadline has passed, remove third parties'' finalizers from our terminating members')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--no-hooks', '--no-hooks', [CompletionResultType]::ParameterName, 'Run no hook of Helm, Argo CD or kluctl')
            [CompletionResult]::new('--allow-cascade', '--allow-cascade', [CompletionResultType]::ParameterName, 'Delete a Namespace or CRD even if others'' objects go with it')
            [CompletionResult]::new('--prune-sets', '--prune-sets', [CompletionResultType]::ParameterName, 'Also forget the sets that have left the Stack')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;export' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The set to export; without it, the namespace is exported')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Export only the objects with these labels')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Export only the objects with these labels')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--show-secrets', '--show-secrets', [CompletionResultType]::ParameterName, 'Include secret values, instead of required variables in their place')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;reconcile' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('experiment', 'experiment', [CompletionResultType]::ParameterValue, 'Updates Red Sky and StormForge experiments and their trials, and deletes expired trials')
            [CompletionResult]::new('inputs', 'inputs', [CompletionResultType]::ParameterValue, 'Records the current version of each input in the status of Eno Compositions')
            [CompletionResult]::new('profiles', 'profiles', [CompletionResultType]::ParameterValue, 'Shows OpenSandbox''s assignment profiles, and explains or makes each waiting BatchSandbox''s choice of Pool')
            [CompletionResult]::new('operator', 'operator', [CompletionResultType]::ParameterValue, 'Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'kubeplan;reconcile;experiment' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Work on every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Work on every namespace')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With --dry-run: exit 3 if anything would change')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('-w', '-w', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;reconcile;inputs' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Work on every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Work on every namespace')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With --dry-run: exit 3 if anything would change')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('-w', '-w', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;reconcile;profiles' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Explain the BatchSandboxes in this file, folder or `-`, instead of the cluster''s')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Explain the BatchSandboxes in this file, folder or `-`, instead of the cluster''s')
            [CompletionResult]::new('--profiles-namespace', '--profiles-namespace', [CompletionResultType]::ParameterName, 'Where the ConfigMap pool-assign-profiles is [default: $POD_NAMESPACE, else opensandbox-system]')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The profile to choose by')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Work on every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Work on every namespace')
            [CompletionResult]::new('--assign', '--assign', [CompletionResultType]::ParameterName, 'Write the winner to each sandbox whose poolRef is "*"')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With --dry-run: exit 3 if anything would change')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('-w', '-w', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;reconcile;operator' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace; an object that names another keeps it')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context to use')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file to use')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate; repeatable')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of each wait [default: 5m]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many requests may be in flight')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--stop', '--stop', [CompletionResultType]::ParameterName, 'Only mark it stopped')
            [CompletionResult]::new('-d', '-d', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Write nothing, and show the settled result')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'With --dry-run: exit 3 if anything would change')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Also show the bodies of creates and destroys')
            [CompletionResult]::new('-w', '-w', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Keep running, and reconcile whenever something changes')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use the local control plane, starting it if need be')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;reconcile;help' {
            [CompletionResult]::new('experiment', 'experiment', [CompletionResultType]::ParameterValue, 'Updates Red Sky and StormForge experiments and their trials, and deletes expired trials')
            [CompletionResult]::new('inputs', 'inputs', [CompletionResultType]::ParameterValue, 'Records the current version of each input in the status of Eno Compositions')
            [CompletionResult]::new('profiles', 'profiles', [CompletionResultType]::ParameterValue, 'Shows OpenSandbox''s assignment profiles, and explains or makes each waiting BatchSandbox''s choice of Pool')
            [CompletionResult]::new('operator', 'operator', [CompletionResultType]::ParameterValue, 'Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'kubeplan;reconcile;help;experiment' {
            break
        }
        'kubeplan;reconcile;help;inputs' {
            break
        }
        'kubeplan;reconcile;help;profiles' {
            break
        }
        'kubeplan;reconcile;help;operator' {
            break
        }
        'kubeplan;reconcile;help;help' {
            break
        }
        'kubeplan;sandbox' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--reset', '--reset', [CompletionResultType]::ParameterName, 'Empty the sandbox first')
            [CompletionResult]::new('--webhooks', '--webhooks', [CompletionResultType]::ParameterName, 'Let it call admission webhooks')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;completions' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Log each request and each program that is run, on stderr')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'kubeplan;help' {
            [CompletionResult]::new('validate', 'validate', [CompletionResultType]::ParameterValue, 'Checks the template with no cluster, and reports every problem at once')
            [CompletionResult]::new('render', 'render', [CompletionResultType]::ParameterValue, 'Prints the template''s final objects, Secret values included, with no cluster')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Shows the plan with a diff for every step, and writes nothing')
            [CompletionResult]::new('sync', 'sync', [CompletionResultType]::ParameterValue, 'Plans, shows the plan, and executes it')
            [CompletionResult]::new('rollback', 'rollback', [CompletionResultType]::ParameterValue, 'Takes a set back to an earlier revision, or takes back a Stack''s last run')
            [CompletionResult]::new('delete', 'delete', [CompletionResultType]::ParameterValue, 'Destroys a whole set, or the sets of a Stack, in phases')
            [CompletionResult]::new('test', 'test', [CompletionResultType]::ParameterValue, 'Runs the test hooks of a set, or of the sets of a Stack, and shows their logs')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Shows the members of a set as a tree, with their health; exits 1 unless all are there and ready')
            [CompletionResult]::new('history', 'history', [CompletionResultType]::ParameterValue, 'Lists the revisions of a set or a Stack, or shows what one of them changed')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'Lists the sets in a namespace, when each last changed, and its latest revision')
            [CompletionResult]::new('lock', 'lock', [CompletionResultType]::ParameterValue, 'Pins each remote chart and module in kubeplan.lock, for every environment and cluster')
            [CompletionResult]::new('outdated', 'outdated', [CompletionResultType]::ParameterValue, 'Lists the locked, the allowed and the newest version of each remote chart and module')
            [CompletionResult]::new('import', 'import', [CompletionResultType]::ParameterValue, 'Writes a Stack from a helmfile, from the files of Argo CD or Flux, or from the Helm releases in a cluster')
            [CompletionResult]::new('disown', 'disown', [CompletionResultType]::ParameterValue, 'Forgets a set, or the sets of a Stack, with their history, and leaves the objects running')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Prints a clean template of a set, or of what is in a namespace')
            [CompletionResult]::new('reconcile', 'reconcile', [CompletionResultType]::ParameterValue, 'Runs a controller by hand, until it has nothing left to do')
            [CompletionResult]::new('sandbox', 'sandbox', [CompletionResultType]::ParameterValue, 'Runs the local control plane in the foreground, and prints its kubeconfig''s path')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Prints shell completions')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'kubeplan;help;validate' {
            break
        }
        'kubeplan;help;render' {
            break
        }
        'kubeplan;help;diff' {
            break
        }
        'kubeplan;help;sync' {
            break
        }
        'kubeplan;help;rollback' {
            break
        }
        'kubeplan;help;delete' {
            break
        }
        'kubeplan;help;test' {
            break
        }
        'kubeplan;help;status' {
            break
        }
        'kubeplan;help;history' {
            break
        }
        'kubeplan;help;list' {
            break
        }
        'kubeplan;help;lock' {
            break
        }
        'kubeplan;help;outdated' {
            break
        }
        'kubeplan;help;import' {
            break
        }
        'kubeplan;help;disown' {
            break
        }
        'kubeplan;help;export' {
            break
        }
        'kubeplan;help;reconcile' {
            [CompletionResult]::new('experiment', 'experiment', [CompletionResultType]::ParameterValue, 'Updates Red Sky and StormForge experiments and their trials, and deletes expired trials')
            [CompletionResult]::new('inputs', 'inputs', [CompletionResultType]::ParameterValue, 'Records the current version of each input in the status of Eno Compositions')
            [CompletionResult]::new('profiles', 'profiles', [CompletionResultType]::ParameterValue, 'Shows OpenSandbox''s assignment profiles, and explains or makes each waiting BatchSandbox''s choice of Pool')
            [CompletionResult]::new('operator', 'operator', [CompletionResultType]::ParameterValue, 'Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration')
            break
        }
        'kubeplan;help;reconcile;experiment' {
            break
        }
        'kubeplan;help;reconcile;inputs' {
            break
        }
        'kubeplan;help;reconcile;profiles' {
            break
        }
        'kubeplan;help;reconcile;operator' {
            break
        }
        'kubeplan;help;sandbox' {
            break
        }
        'kubeplan;help;completions' {
            break
        }
        'kubeplan;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
