Name:           kite
Version:        1.0.0
Release:        0
Summary:        Provisions machines for Cluster API
License:        Apache-2.0

%description
The manager of the Kite provider.

%changelog
